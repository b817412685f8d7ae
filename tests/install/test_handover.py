"""Packages that go to `eb`. The slow tests need EasyBuild's `eb` on PATH."""

import json
import os
import shutil
import subprocess

import pytest

from tests.helpers import LMOD

EASYBLOCK = """
from easybuild.easyblocks.generic.bundle import Bundle

class EB_middle(Bundle):
    def install_step(self):
        with open(self.installdir + "/from-easyblock", "w") as file:
            file.write("yes")
"""


def builders(site, *words, path):
    done = site.stoker("plan", "--json", *words, env={**os.environ, "PATH": path})
    assert done.returncode == 0, done.output
    return {step["module"]: step["builder"] for step in json.loads(done.stdout)["steps"]}


@pytest.fixture
def mixed(site):
    """base and top are stoker's; the site has an easyblock of its own for what lies between."""
    (site.root / "middle.py").write_text(EASYBLOCK)
    site.script("base")
    site.script("middle", "cat $EBROOTBASE/marker > seen", easyblock=None, needs=["base"], modextravars={"MIDDLE": "1"})
    return [site.script("top", "cp $EBROOTMIDDLE/seen .", needs=["middle"]), "--include-easyblocks", site.root / "*.py"]


@pytest.fixture
def path_with_an_eb(site):
    (site.root / "bin").mkdir()
    (site.root / "bin/eb").symlink_to("/bin/false")
    return f"{site.root}/bin:/usr/bin:/bin"


def test_without_eb_the_plan_is_whole_and_the_build_refuses_first(site, mixed):
    assert builders(site, *mixed, path=os.devnull) == {
        "base/1.0": "native",
        "middle/1.0": "missing",
        "top/1.0": "native",
    }
    done = site.build(*mixed, status=2, env={**os.environ, "PATH": os.devnull})
    assert "EB_middle" in done.stderr
    assert not site.prefix.exists()


def test_hooks_send_every_package_to_eb_unless_the_site_lists_theirs(site, path_with_an_eb):
    site.script("base")
    words = [site.script("top", needs=["base"]), "--hooks", site.root / "hooks.py"]
    assert builders(site, *words, path=path_with_an_eb) == {"base/1.0": "eb", "top/1.0": "eb"}
    assert builders(site, *words, "--hooks-for", "top", path=path_with_an_eb) == {"base/1.0": "native", "top/1.0": "eb"}


def test_a_dry_run_shows_the_command_for_eb(site, mixed, path_with_an_eb):
    printed = site.build(*mixed, "--dry-run", "-j", 3, env={**os.environ, "PATH": path_with_an_eb}).stdout
    (command,) = (line for line in printed.splitlines() if line.startswith(f"$ {site.root}/bin/eb"))
    assert {"--parallel=3", f"--installpath-software={site.prefix}/software"} <= set(command.split())


def test_eb_is_told_the_gpus_that_were_detected(site, path_with_an_eb):
    (site.root / "bin/nvidia-smi").write_text("#!/bin/sh\necho 8.6\n")
    (site.root / "bin/nvidia-smi").chmod(0o755)
    site.script("CUDA")
    recipe = site.recipe("kernel", easyblock="EB_unknown", needs=["CUDA"])
    printed = site.build(recipe, "--dry-run", env={**os.environ, "PATH": path_with_an_eb}).stdout
    assert "--cuda-compute-capabilities=8.6" in printed.split()


@pytest.mark.slow
@pytest.mark.skipif(not (shutil.which("eb") and LMOD.exists()), reason="needs EasyBuild and Lmod")
def test_a_mixed_closure_installs_and_loads_and_survives_a_failed_rebuild(site, mixed):
    def loaded():
        script = (
            f'eval "$({LMOD} bash load top/1.0)" && cat $EBROOTTOP/seen $EBROOTMIDDLE/from-easyblock && echo $MIDDLE'
        )
        env = {"PATH": "/usr/bin:/bin", "HOME": str(site.root), "MODULEPATH": str(site.prefix / "modules/all")}
        return subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True).stdout

    assert "middle/1.0 goes to eb" in site.build(*mixed).stdout
    assert loaded() == "base\nyes1\n"
    assert "Nothing to build" in site.build(*mixed).stdout

    broken = site.script("middle", "echo '#include <absent.h>' | gcc -x c -", easyblock=None, needs=["base"])
    assert "missing-dependency" in site.build(broken, *mixed[1:], status=1).stdout
    assert loaded() == "base\nyes1\n"
    assert site.stoker("verify").returncode == 0
