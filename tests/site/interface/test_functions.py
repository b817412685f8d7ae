"""The offered functions do what EasyBuild's own do."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

from stoker.settings import settings_under
from stoker.site.interface.importer import load, serving
from stoker.site.interface.names import offered
from stoker.site.interface.session import SiteSession

PROBES = Path(__file__).with_name("probes.py")
RECORDED = json.loads(PROBES.with_suffix(".json").read_text())
REAL_EB = os.environ.get("REAL_EB")
needs_real_eb = pytest.mark.skipif(not REAL_EB, reason="set REAL_EB to the command that runs EasyBuild")
MACHINE = """
from easybuild.tools import systemtools as st
from easybuild.framework.easyconfig.constants import EASYCONFIG_CONSTANTS
def observations():
    asked = "cpu_architecture cpu_vendor cpu_family cpu_model cpu_features os_name os_version glibc_version"
    facts = {name: getattr(st, "get_" + name)() for name in asked.split() + ["total_memory", "gpu_info"]}
    constants = {name: pair[0] for name, pair in EASYCONFIG_CONSTANTS.items() if name != "SYS_PYTHON_VERSION"}
    return repr(sorted({**facts, **constants, "HOME": "", "cores": st.det_parallelism()}.items()))
"""


def ours(file):
    with serving(SiteSession(settings_under(Path("/p"), optarch="GENERIC", filter_deps=("zlib",)))):
        return load(file).observations()


def easybuilds(source, folder, *words):
    hooks, out = folder / "hooks.py", folder / "out.json"
    ending = f"def start_hook():\n    import json\n    json.dump(observations(), open({str(out)!r}, 'w'))\n    exit()\n"
    hooks.write_text(f"{source}\n{ending}")
    options = ["--allow-use-as-root-and-accept-consequences", "--prefix=/p", "--optarch=GENERIC", "--filter-deps=zlib"]
    subprocess.run(
        [*shlex.split(REAL_EB.format(prefix=folder)), *options, *words, f"--hooks={hooks}"], check=True, timeout=600
    )
    return json.loads(out.read_text())


def test_each_probe_gives_easybuilds_answer():
    assert ours(PROBES) == RECORDED


@pytest.mark.slow
@needs_real_eb
def test_the_recorded_answers_are_easybuilds(tmp_path):
    assert easybuilds(PROBES.read_text(), tmp_path) == RECORDED


@pytest.mark.slow
@needs_real_eb
def test_the_machine_is_described_alike(tmp_path):
    assert easybuilds(MACHINE, tmp_path) == ours(tmp_path / "hooks.py")


@pytest.mark.slow
@needs_real_eb
def test_easybuild_has_each_name_with_the_same_constants_and_arguments(tmp_path):
    source = f"""
import importlib, inspect
def observations():
    seen = {{}}
    for module, names in {offered()!r}.items():
        for name in names:
            value = getattr(importlib.import_module(module), name)
            if inspect.isfunction(value):
                each = inspect.signature(value).parameters.values()
                value = [[p.name, repr(p.default)] for p in each if p.kind == p.POSITIONAL_OR_KEYWORD]
            seen[module + "." + name] = value if isinstance(value, (str, list)) else None
    return seen
"""
    finds_families = "from easybuild.tools.toolchain.utilities import search_toolchain\nsearch_toolchain('')\n"
    theirs = easybuilds(finds_families + source, tmp_path)
    (tmp_path / "hooks.py").write_text(source)
    mine = ours(tmp_path / "hooks.py")
    start = {
        name: theirs[name][: len(value)] if isinstance(value, list) else theirs[name] for name, value in mine.items()
    }
    assert mine == start
