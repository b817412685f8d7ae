"""The store takes every path from its naming scheme, as a scheme with a level for each compiler shows."""

import os

import pytest

from stoker.errors import StokerError
from stoker.naming import FlatScheme, NamingScheme, PackageId
from stoker.settings import settings_under
from stoker.store.commit.leftovers import discard, leftovers
from stoker.store.commit.locks import recover_abandoned
from stoker.store.commit.transaction import Transaction
from stoker.store.commit.uninstall import remove_install
from stoker.store.prefix import Store
from stoker.store.query.removal import removal_order
from stoker.store.query.survey import Survey
from stoker.store.upstream import Layers
from tests.helpers import LMOD
from tests.store.fixtures import install, output_of


class Nested(NamingScheme):
    """zlib/1-GCC-12 is loaded as zlib/1 once GCC/12 is, and lies in GCC-12/zlib/1."""

    install_depth = 3

    def install_folder(self, package):
        return self.module_file(package._replace(hidden=False)).removeprefix("Compiler/")

    def module_file(self, package):
        version, _, compiler = package.dotted_version.partition("-")
        return f"{f'Compiler/{compiler}' if compiler else 'Core'}/{package.name}/{version}"

    def package_in(self, install_folder):
        level, name, version = install_folder.split("/")
        return PackageId.of(f"{name}/{version}" + ("" if level == "Core" else f"-{level}"))

    def package_of(self, module_file):
        folder = module_file.removeprefix("Compiler/")
        return self.package_in(folder) if folder.count("/") == 2 else None

    def module_path_additions(self, package):
        return (f"Compiler/GCC-{package.version}",) if package.name == "GCC" else ()


MODULES = ["app/2-GCC-12", "GCC/12", "GCC/13", "zlib/1-GCC-12", "zlib/1-GCC-13"]


@pytest.fixture
def store(open_folder):
    store = Store(settings_under(open_folder / "prefix"), Nested())
    for module in MODULES[1:]:
        install(store, module, module)
    install(store, "app/2-GCC-12", needs=["zlib/1-GCC-12"])
    return store


@pytest.mark.parametrize("scheme", [FlatScheme(), Nested()])
@pytest.mark.parametrize("package", [PackageId.of(name) for name in ("GCC/12", "zlib/1-GCC-12", "zlib/.1-GCC-12")])
def test_a_scheme_knows_its_own_paths(scheme, package):
    assert scheme.package_of(scheme.module_file(package)) == package
    assert scheme.package_in(scheme.install_folder(package)) == package._replace(hidden=False)


def test_installs_and_modules_lie_where_the_scheme_says(store):
    prefix = store.settings.prefix
    assert (prefix / "software/GCC-13/zlib/1/edition").read_text() == "zlib/1-GCC-13"
    assert store.module_file("zlib/1-GCC-13") == prefix / "modules/all/Compiler/GCC-13/zlib/1.lua"
    assert (store.modules(), store.versions("zlib")) == (MODULES, MODULES[3:])
    assert store.installed("zlib/1-GCC-13").key == "zlib/1-GCC-13"
    assert store.installed("zlib/1") is None


@pytest.mark.skipif(not LMOD.exists(), reason="needs Lmod")
def test_lmod_finds_a_level_once_its_compiler_is_loaded(store):
    env = {"PATH": "/usr/bin:/bin", "HOME": os.environ["HOME"], "MODULEPATH": str(store.tree.root / "Core")}
    script = f'eval "$({LMOD} bash --ignore_cache load GCC/12 app/2)" && echo $EBROOTZLIB'
    assert output_of("bash", "-c", script, env=env) == str(store.install_dir("zlib/1-GCC-12"))


def test_an_upstream_is_read_by_the_scheme(store, tmp_path):
    layers = Layers(settings_under(tmp_path, upstream=(store.tree.root,)), Nested())
    assert layers.module("zlib/1-GCC-13").root == str(store.install_dir("zlib/1-GCC-13"))
    assert layers.installed("zlib/1-GCC-14") is None


def test_an_alias_stays_within_its_level(store):
    install(store, "zlib/new-GCC-13", fields={"alias_of": "zlib/1-GCC-13"})
    assert [store.alias_target(f"zlib/new-GCC-{version}") for version in (12, 13)] == [None, "zlib/1-GCC-13"]
    assert '"zlib/1", "new"' in (store.tree.root / "Compiler/GCC-13/zlib/.modulerc.lua").read_text()


def test_rebuilding_recovering_pruning_and_removing(store):
    install(store, "zlib/1-GCC-13", "again", staged=False)
    Transaction(store, "app/2-GCC-12", staged=False).begin()
    assert recover_abandoned(store) == ["app/2-GCC-12"]
    [old] = leftovers(store)
    assert old.module == "zlib/1-GCC-13"
    discard(store, old)
    store.module_file("GCC/13").unlink()
    survey = Survey(store)
    assert (survey.modules, survey.member("GCC/13").state) == (MODULES, "no module")
    with pytest.raises(StokerError, match="app/2-GCC-12 loads zlib/1-GCC-12"):
        removal_order(survey, ["zlib/1-GCC-12"], with_dependents=False, force=False)
    assert removal_order(survey, ["zlib/1-GCC-13"], with_dependents=True, force=False) == ["zlib/1-GCC-13"]
    for module in MODULES:
        remove_install(store, module)
    assert [path for path in store.settings.prefix.rglob("*") if not path.is_dir()] == []
