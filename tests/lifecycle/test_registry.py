import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest

from stoker import builders
from stoker.builders.generic.configure_make import ConfigureMake
from stoker.errors import StokerError
from stoker.lifecycle import registry
from stoker.lifecycle.registry import builder_class, support_for
from stoker.modules.render import render
from stoker.plan.model import HostProgram
from stoker.recipe.easyblocks import easyblock_names, parameters_of
from stoker.recipe.parameters import COMMON
from stoker.settings import settings_under
from tests.builders.dry import DryBuild, recipe_of

SETTINGS = settings_under(Path("/prefix"))
PACKAGE = Path(builders.__file__).parent


@pytest.fixture
def eb_on_path(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    registry._eb_is_installed.cache_clear()
    yield lambda: (tmp_path / "eb").touch(0o755)
    registry._eb_is_installed.cache_clear()


def test_every_file_of_a_builder_is_found_by_a_public_name():
    found = {kind.__module__ for name in easyblock_names() if (kind := builder_class(name))}
    files = [file for folder in ("generic", "packages") for file in (PACKAGE / folder).glob("[!_]*.py")]
    assert found == {f"stoker.builders.{file.parent.name}.{file.stem}" for file in files}


@pytest.mark.parametrize("name", ["EB_nothing", "Nothing", "EB_", "", "../base", "EB_ConfigureMake", "Bzip2"])
def test_other_names_find_nothing(name):
    assert builder_class(name) is None


@pytest.mark.parametrize(
    "easyblock",
    [
        *("ConfigureMake", "CMakeMake", "CMakeNinja", "MesonNinja", "MakeCp", "CMakeMakeCp", "CmdCp", "Tarball"),
        *("Binary", "PackedBinary", "Bundle", "Toolchain", "ModuleRC", "EB_bzip2", "EB_flex", "EB_Eigen", "EB_Lua"),
    ],
)
def test_all_parameters_are_implemented(easyblock):
    implemented = {name for base in builder_class(easyblock).__mro__ for name in vars(base).get("parameters", ())}
    assert parameters_of(easyblock).keys() - COMMON.keys() <= implemented


@pytest.mark.parametrize(
    ("easyblock", "parameters", "reason"),
    [
        ("EB_ADF", {}, "no builder EB_ADF"),
        ("Bundle", {"components": [("c", "1", {"easyblock": "JAR", "sources": ["c"]})]}, "no builder JAR (for c)"),
        ("Bundle", {"toolchain": {"name": "CrayGNU", "version": "1"}}, "no support for the toolchain CrayGNU"),
        ("Bundle", {"stop": "nowhere"}, "no support for stopping after the step nowhere"),
        ("Bundle", {"skipsteps": ["module"]}, "no support for skipping the step module"),
        ("EB_Eigen", {"version": "3.2.9"}, "no support for Eigen before 3.3.4"),
    ],
)
def test_what_is_not_implemented_is_never_built_natively(easyblock, parameters, reason, eb_on_path):
    support = support_for(recipe_of(easyblock, **parameters), None, SETTINGS)
    assert (support.kind, support.reason) == ("missing", reason)


def test_an_installed_eb_takes_the_rest(eb_on_path):
    eb_on_path()
    assert support_for(recipe_of("EB_ADF"), None, SETTINGS).kind == "eb"
    assert support_for(recipe_of("Bundle", exts_formatter=None), None, SETTINGS).kind == "native"


def test_a_package_keeps_its_network_when_hooks_send_it_to_eb():
    hooked = settings_under(Path("/prefix"), hooks=Path("/hooks.py"), hooks_for=("demo",))
    assert [bool(support_for(recipe_of(name), None, hooked).network) for name in ("EB_Rust", "Bundle")] == [True, False]


def test_a_pattern_for_easyblocks_may_match_folders(tmp_path):
    (tmp_path / "generic").mkdir()
    (tmp_path / "bundle.py").write_text("class Bundle(EasyBlock): pass\n")
    settings = settings_under(Path("/prefix"), include_easyblocks=(f"{tmp_path}/*",))
    assert support_for(recipe_of("Bundle"), None, settings).reason == "the site has its own easyblock Bundle"


def test_a_stand_in_needs_nothing_of_the_recipes_own_builder():
    recipe = recipe_of("EB_ABAQUS", name="binutils")
    assert support_for(recipe, HostProgram("/usr/bin/ld", "2.40"), SETTINGS).kind == "native"


def test_a_raised_revision_reaches_every_builder_that_extends_it(monkeypatch):
    before = support_for(recipe_of("CMakeMake"), None, SETTINGS).revision
    monkeypatch.setattr(ConfigureMake, "revision", 99, raising=False)
    assert support_for(recipe_of("CMakeMake"), None, SETTINGS).revision != before
    assert "99" not in support_for(recipe_of("Tarball"), None, SETTINGS).revision


def test_the_files_of_all_parts_are_needed_once():
    component = ("c", "1", {"easyblock": "Tarball", "sources": ["c.tgz"], "patches": ["c.patch"]})
    recipe = recipe_of("Bundle", components=[component, component], postinstallpatches=["p.patch"], tests=["t.sh"])
    names = [source.filename for source in DryBuild(recipe).build.context.files]
    assert names == ["c.tgz", "c.patch", "p.patch", "t.sh"]


def test_a_look_up_imports_only_what_it_needs():
    code = "import sys, stoker.lifecycle.lookup as l; l.builder_class('Tarball'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert [name for name in modules if ".generic." in name] == ["stoker.builders.generic.tarball"]
    assert "importlib.metadata" not in modules


def test_the_one_import_offers_every_generic_builder():
    generic = {name for name in easyblock_names() if not name.startswith("EB_") and builder_class(name)}
    assert generic <= set(builders.__all__)
    assert all(getattr(builders, name) is builder_class(name) for name in generic)
    assert not hasattr(builders, "Cmakemake")


def test_a_value_of_the_wrong_shape_is_refused_before_anything_is_built(site):
    done = site.build(site.recipe("odd", easyblock="MakeCp", files_to_copy=[("a", "b", "bin")]), status=2)
    assert "odd-1.0.eb:7: files_to_copy must be a list of patterns, or of ([patterns], folder)" in done.output


ODD_VALUES = [
    None,
    True,
    -1,
    "",
    "x",
    [],
    [1],
    [["x"]],
    [("a", "b")],
    [([1], "b")],
    {"A": [1]},
    {1: "a"},
    {"files": [[1]]},
]


@pytest.mark.parametrize(
    "easyblock", ["ConfigureMake", "CMakeNinja", "MesonNinja", "CmdCp", "Tarball", "Binary", "Bundle"]
)
@pytest.mark.thorough
def test_no_value_of_any_parameter_crashes_a_builder(easyblock):
    names = parameters_of(easyblock).keys() - (() if easyblock == "ConfigureMake" else COMMON.keys())
    refused = 0
    for name, value in product(sorted(names - {"easyblock"}), ODD_VALUES):
        try:
            recipe = recipe_of(easyblock, **{name: value})
            if support_for(recipe, None, SETTINGS).kind == "native":
                render(DryBuild(recipe).run().build.module, "Lua")
        except StokerError:
            refused += 1
    assert 0 < refused < len(names) * len(ODD_VALUES)
