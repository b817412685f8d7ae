"""Trees of the other naming schemes. What `eb` fills in the slow runs passes the same checks as what stoker fills."""

import json
import os
import re
import shutil
import subprocess

import pytest

from stoker.naming import MODULE_CLASSES
from stoker.settings import settings_under
from stoker.store.commit.locks import recover_abandoned
from stoker.store.commit.transaction import Transaction
from stoker.store.prefix import Store
from tests.cli.eb.conftest import REAL_EB, needs_real_eb
from tests.helpers import LMOD, Site

HMNS = "--module-naming-scheme=HierarchicalMNS"
CORE, GCC, GOMPI = ("GCCcore", "12.3.0"), ("GCC", "12.3.0"), ("gompi", "2023a")
APP, ZLIB = "app/1-gompi-2023a-s", "zlib/1-GCCcore-12.3.0"
MPI = "MPI/GCC/12.3.0/OpenMPI/4.1.5"
HIERARCHY = {  # each module's class, what it loads, and the level that it opens
    "Core/sys/1": ("tools", [], None),
    "Core/GCCcore/12.3.0": ("compiler", [], "Compiler/GCCcore/12.3.0"),
    "Core/GCC/12.3.0": ("compiler", ["GCCcore/12.3.0", "zlib/1"], "Compiler/GCC/12.3.0"),
    "Core/gompi/2023a": ("toolchain", ["GCC/12.3.0", "OpenMPI/4.1.5"], None),
    "Compiler/GCCcore/12.3.0/zlib/1": ("lib", [], None),
    "Compiler/GCC/12.3.0/OpenMPI/4.1.5": ("mpi", [], MPI),
    "Compiler/GCC/12.3.0/blas/1-x": ("numlib", [], None),
    f"{MPI}/app/1-s": ("chem", ["blas/1-x", "sys/1"], None),
}


def recipe(site, name, version, toolchain=None, moduleclass="tools", needs="", suffix="", more="easyblock = 'Bundle'"):
    file = site.recipes / f"{'-'.join([name, version, *(toolchain or ())])}{suffix}.eb"
    chain = {"name": toolchain[0], "version": toolchain[1]} if toolchain else "SYSTEM"
    file.write_text(
        f"name = '{name}'\nversion = '{version}'\nversionsuffix = '{suffix}'\nhomepage = 'h'\ndescription = 'd'\n"
        f"toolchain = {chain}\ndependencies = [{needs}]\nmoduleclass = '{moduleclass}'\n{more}\n"
    )
    return file.name


def stack(site):
    recipe(site, "sys", "1")
    recipe(site, *CORE, moduleclass="compiler")
    recipe(site, "zlib", "1", CORE, "lib")
    recipe(site, *GCC, moduleclass="compiler", needs=f"{CORE}, ('zlib', '1', '', {CORE})")
    recipe(site, "OpenMPI", "4.1.5", GCC, "mpi", "('zlib', '1')")
    recipe(site, "blas", "1", GCC, "numlib", suffix="-x")
    recipe(site, *GOMPI, moduleclass="toolchain", needs=f"{GCC}, ('OpenMPI', '4.1.5', '', {GCC})")
    return recipe(site, "app", "1", GOMPI, "chem", "('zlib', '1'), ('blas', '1', '-x'), ('sys', '1', '', SYSTEM)", "-s")


def tree_of(site, folder="all"):
    root = site.prefix / "modules" / folder
    return {
        str(file.relative_to(root)).removesuffix(".lua"): (
            re.findall(r'depends_on\("(.*)"\)', file.read_text()),
            re.findall(rf'"MODULEPATH", "{root}/(.*)"', file.read_text()),
        )
        for file in root.rglob("*.lua")
    }


def with_lmod(folders, script):
    env = {"PATH": "/usr/bin:/bin", "HOME": os.environ["HOME"], "MODULEPATH": ":".join(map(str, folders))}
    module = f'module() {{ eval "$({LMOD} bash --ignore_cache "$@")"; }}; '
    done = subprocess.run(["bash", "-ec", module + script], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def succeeds(site, *words):
    done = site.stoker(*words)
    assert done.returncode == 0, done.output
    return done.stdout


def check_commands(site):
    """They need no setting."""
    assert len(Store(settings_under(site.prefix)).modules()) == len(HIERARCHY)
    assert APP in succeeds(site, "list")
    succeeds(site, "verify")
    assert APP in succeeds(site, "why", "blas")
    shown = succeeds(site, "run", APP, "--", "sh", "-c", "echo $EBROOTZLIB $EBROOTOPENMPI $EBROOTBLAS").split()
    assert shown == [
        f"{site.prefix}/software/{each}" for each in (ZLIB, "OpenMPI/4.1.5-GCC-12.3.0", "blas/1-GCC-12.3.0-x")
    ]
    assert "gompi" in site.stoker("remove", "OpenMPI/4.1.5-GCC-12.3.0").stderr
    site.build(recipe(site, "more", "1", GOMPI, needs="('app', '1', '-s')"))
    assert "more/1-gompi-2023a" in site.stoker("remove", APP).stderr
    succeeds(site, "remove", *Store(settings_under(site.prefix)).modules())
    assert not [path for path in (site.prefix / "modules").rglob("*") if not path.is_dir()]


@pytest.mark.parametrize("scheme", ["HierarchicalMNS", "CategorizedHMNS"])
def test_a_hierarchy(eb, site, scheme):
    app, option = stack(site), f"--module-naming-scheme={scheme}"
    eb(app, option, "--disable-rpath")
    by_class, expected = scheme == "CategorizedHMNS", {}
    for path, (module_class, loads, level) in HIERARCHY.items():
        above, name, version = path.rsplit("/", 2)
        levels = [f"{level}/{each}" for each in MODULE_CLASSES] if by_class else [level]
        expected[f"{above}/{module_class}/{name}/{version}" if by_class else path] = (loads, levels if level else [])
    assert tree_of(site) == expected
    assert os.listdir(site.prefix / "modules") == ["all"]
    assert eb(app, option, "-D").lines[-1].endswith(f"(module: {MPI}{'/chem' * by_class} | app/1-s)")
    assert "No missing modules!" in eb(app, option, "-M").lines
    core = site.prefix / "modules/all/Core"
    said = with_lmod(
        core.iterdir() if by_class else [core], "module spider app; module load gompi app; echo $EBROOTBLAS"
    )
    assert "OpenMPI/4.1.5" in said
    assert f"{site.prefix}/software/blas/1-GCC-12.3.0-x" in said
    check_commands(site)


def test_names_by_class(eb, site):
    eb(stack(site), "--module-naming-scheme=CategorizedModuleNamingScheme", "--disable-rpath")
    loads = ["toolchain/gompi/2023a", f"lib/{ZLIB}", "numlib/blas/1-GCC-12.3.0-x", "tools/sys/1"]
    assert tree_of(site)[f"chem/{APP}"] == (loads, [])
    assert 'conflict("chem/app")' in (site.prefix / f"modules/chem/chem/{APP}.lua").read_text()
    check_commands(site)


def test_a_flat_prefix_gets_a_hierarchy_and_keeps_its_files(eb, site):
    stack(site)
    zlib = "zlib-1-GCCcore-12.3.0.eb"
    eb(zlib, "--disable-rpath")
    (site.prefix / "software" / ZLIB / "mine").touch()
    eb(zlib, "--disable-rpath", "--module-only", "--module-naming-scheme=MigrateFromEBToHMNS")
    assert set(tree_of(site)) == {ZLIB, "GCCcore/12.3.0", "Core/GCCcore/12.3.0", "Compiler/GCCcore/12.3.0/zlib/1"}
    assert (site.prefix / "software" / ZLIB / "mine").exists()
    assert site.stoker("remove", ZLIB).returncode != 0


def test_aliases_and_hidden_modules(eb, site):
    stack(site)
    recipe(site, "Java", "11.0.2")
    recipe(site, "Java", "11", needs="('Java', '11.0.2')", more="easyblock = 'ModuleRC'")
    top = recipe(site, "top", "1", CORE, needs="('zlib', '1'), ('Java', '11', '', SYSTEM)")
    eb(top, HMNS, "--hide-deps=zlib", "--disable-rpath")
    assert tree_of(site)["Compiler/GCCcore/12.3.0/top/1"] == (["zlib/.1", "Java/11"], [])
    shown = succeeds(site, "run", "top", "--", "sh", "-c", "echo $EBVERSIONZLIB $EBVERSIONJAVA")
    assert shown == "1 11.0.2\n"


def test_options_for_all_module_files(eb, site):
    site.script("low")
    (site.root / "header").write_text("-- the start\n")
    (site.root / "footer").write_text('setenv("AT_THE_END", "yes")\n')
    words = ["--modules-header=header", "--modules-footer=footer", "--disable-module-depends-on"]
    eb(site.script("top", needs=["low"]), "--suffix-modules-path=every", *words)
    tree, script = site.prefix / "modules/every", "module load top; module unload top; echo low=$EBVERSIONLOW."
    assert (tree / "top/1.0.lua").read_text().startswith("-- the start\n")
    assert "low=1.0." in with_lmod([tree], script)
    assert succeeds(site, "run", "--suffix-modules-path=every", "top", "--", "printenv", "AT_THE_END") == "yes\n"
    eb("top-1.0.eb", "--suffix-modules-path=every", *words, "--recursive-module-unload", "--rebuild")
    assert "low=." in with_lmod([tree], script)


def test_a_header_that_no_module_tool_can_run_fails_the_build(site):
    (site.root / "header").write_text("# meant for Tcl\nset a 1\n")
    site.build(site.script("one"), "--modules-header", site.root / "header", status=1)
    assert not tree_of(site)
    site.build("one-1.0.eb", "--modules-header", site.root / "header", "--module-syntax=Tcl")


def test_lmod_swaps_a_compiler_with_what_it_built(site):
    for version in ("12.3.0", "13.2.0"):
        recipe(site, "GCCcore", version, moduleclass="compiler")
        site.build(recipe(site, "zlib", "1", ("GCCcore", version)), HMNS)
    script = "module load GCCcore/12.3.0 zlib; module swap GCCcore GCCcore/13.2.0; echo $EBROOTZLIB"
    assert "software/zlib/1-GCCcore-13.2.0" in with_lmod([site.prefix / "modules/all/Core"], script)


@pytest.fixture
def small(site):
    stack(site)
    site.build("zlib-1-GCCcore-12.3.0.eb", HMNS)
    return site


def test_another_scheme_replaces_nothing(small, stoker_eb):
    before = tree_of(small)
    assert "--module-naming-scheme=HierarchicalMNS" in stoker_eb("zlib-1-GCCcore-12.3.0.eb", status=1).stderr
    assert small.stoker("remove", "--module-naming-scheme=EasyBuildMNS", ZLIB).returncode != 0
    assert tree_of(small) == before


def test_a_dead_rebuild_is_undone_under_any_scheme(small):
    before = tree_of(small)
    Transaction(Store(settings_under(small.prefix)), ZLIB, staged=False).begin()
    assert recover_abandoned(Store(settings_under(small.prefix, module_naming_scheme="EasyBuildMNS"))) == [ZLIB]
    assert tree_of(small) == before
    succeeds(small, "verify")


def test_two_packages_never_share_a_module_file(small):
    recipe(small, "gfbf", "2023a", moduleclass="toolchain", needs=str(GCC))
    small.build(recipe(small, "twice", "1", GCC))
    refused = small.build(recipe(small, "twice", "1", ("gfbf", "2023a")), status=2)
    assert "would both be the module Compiler/GCC/12.3.0/twice/1" in refused.stderr


def test_a_module_that_could_not_load_its_dependency_is_refused(small):
    zlib = f"('zlib', '1', '', {CORE})"
    assert "nothing opens Compiler/GCCcore" in small.build(recipe(small, "odd", "1", needs=zlib), status=2).stderr
    small.build(recipe(small, "odd", "1", needs=f"{CORE}, {zlib}"))


@pytest.mark.parametrize("scheme", ["HierarchicalMNS", "CategorizedModuleNamingScheme"])
def test_a_dependency_that_was_deleted_by_hand_is_missed(site, scheme):
    stack(site)
    site.build(recipe(site, "top", "1", CORE, needs="('zlib', '1')"), f"--module-naming-scheme={scheme}")
    shutil.rmtree(site.prefix / "software/zlib")
    shutil.rmtree(next((site.prefix / "modules/all").rglob("zlib")))
    assert f"it needs {ZLIB}, which is not installed" in site.stoker("verify").stdout
    (file,) = (site.prefix / "modules/all").rglob("top/*.lua")
    file.write_text(re.sub("depends_on.*zlib.*", "", file.read_text()))
    assert "it needs" not in site.stoker("verify").stdout


def test_a_level_is_shut_only_on_request_and_then_it_shows(small):
    core = recipe(small, *CORE, moduleclass="tools")
    assert "would no longer open Compiler/GCCcore/12.3.0" in small.build(core, status=2).stderr
    succeeds(small, "verify")
    small.build(core, "--rebuild")
    for command in ("verify", "list"):
        assert "no module opens Compiler/GCCcore/12.3.0" in small.stoker(command).stdout


def test_a_dependency_that_the_level_loads_is_not_taken_away(small):
    small.build(recipe(small, "top", "1", GCC, needs="('zlib', '1')"))
    gcc = recipe(small, *GCC, moduleclass="compiler", needs=str(CORE))
    assert f"no longer load {ZLIB}, which top/1-GCC-12.3.0 gets" in small.build(gcc, status=2).stderr
    small.build(gcc, "--rebuild")
    assert f"it needs {ZLIB}, which GCC/12.3.0 no longer loads" in small.stoker("verify").stdout
    assert "top/1-GCC-12.3.0 loads" in small.stoker("remove", ZLIB).stderr
    small.build("top-1-GCC-12.3.0.eb", "--module-only", "--rebuild")
    succeeds(small, "verify")


def test_a_cache_entry_gets_the_module_of_the_scheme_in_use(small):
    cache = small.root / "cache"
    succeeds(small, "cache", "push", "--cache", cache)
    shutil.rmtree(small.prefix)
    assert set(small.states("zlib-1-GCCcore-12.3.0.eb", "--cache", cache).values()) == {"cached"}
    assert tree_of(small) == {"GCCcore/12.3.0": ([], []), ZLIB: (["GCCcore/12.3.0"], [])}


def test_a_module_that_a_hook_wrote_is_restored_only_under_its_scheme(site):
    stack(site)
    (site.root / "hooks.py").write_text("def module_write_hook(self, path, text):\n    return text + '-- seen\\n'\n")
    words = ["GCCcore-12.3.0.eb", "--hooks", site.root / "hooks.py", "--cache", site.root / "cache"]
    site.build(*words[:3], HMNS)
    succeeds(site, "cache", "push", *words[3:])
    shutil.rmtree(site.prefix)
    assert set(site.states(*words, HMNS).values()) == {"cached"}
    shutil.rmtree(site.prefix)
    assert "another naming scheme" in site.build(*words).output
    assert tree_of(site) == {"GCCcore/12.3.0": ([], [])}


def test_building_on_an_upstream_hierarchy(small):
    user = Site(small.root / "user")
    user.recipes = small.recipes
    done = user.build(recipe(small, "mine", "1", CORE, needs="('zlib', '1')"), HMNS, "--upstream", small.prefix)
    assert tree_of(user) == {"Compiler/GCCcore/12.3.0/mine/1": (["zlib/1"], [])}
    assert ZLIB in with_lmod([], done.output.partition("To use it: ")[2].splitlines()[0] + "; echo $EBROOTZLIB")


@pytest.mark.slow
@needs_real_eb
def test_a_package_that_goes_to_eb_takes_its_place(site):
    stack(site)
    (site.root / "bin").mkdir()
    (site.root / "bin/eb").write_text(f'#!/bin/sh\nexec {REAL_EB.format(prefix=site.prefix)} "$@"\n')
    (site.root / "bin/eb").chmod(0o755)
    env = os.environ | {"PATH": f"{site.root}/bin:{os.environ['PATH']}"}
    mpi = recipe(site, "OpenMPI", "4.1.5", GCC, "mpi", "('zlib', '1')", more="easyblock = 'BuildEnv'")
    (site.root / "hooks.py").touch()
    words = [mpi, "--no-rpath", "--hooks", site.root / "hooks.py", "--hooks-for", "OpenMPI"]
    site.build(*words, HMNS, env=env)
    assert tree_of(site)["Compiler/GCC/12.3.0/OpenMPI/4.1.5"] == ([], [MPI])
    manifest = site.prefix / "software/OpenMPI/4.1.5-GCC-12.3.0/easybuild/stoker-manifest.json"
    assert json.loads(manifest.read_text())["builder"] == "eb"
    succeeds(site, "cache", "push", "--cache", site.root / "cache")
    shutil.rmtree(site.prefix)
    assert "another naming scheme" in site.build(*words, "--cache", site.root / "cache", env=env).output
    assert tree_of(site)["OpenMPI/4.1.5-GCC-12.3.0"] == (["GCC/12.3.0", ZLIB], [])


OWN_SCHEMES = {
    "base": """
from easybuild.tools.module_naming_scheme.mns import ModuleNamingScheme
from easybuild.tools.module_naming_scheme.utilities import det_full_ec_version

class Small(ModuleNamingScheme):
    REQUIRED_KEYS = ['name', 'version', 'versionsuffix', 'toolchain']

    def det_full_module_name(self, ec):
        return (ec['name'] + '/' + det_full_ec_version(ec)).lower()

    def is_short_modname_for(self, short_modname, name):
        return short_modname.startswith(name.lower() + '/')
""",
    "more": """
from easybuild.tools.module_naming_scheme.base import Small
from easybuild.tools.module_naming_scheme.hierarchical_mns import HierarchicalMNS

class Unlinked(Small):
    def det_module_symlink_paths(self, ec):
        return []

class Renamed(HierarchicalMNS):
    def det_module_subdir(self, ec):
        return super().det_module_subdir(ec).replace('Compiler', 'by')

    def det_modpath_extensions(self, ec):
        return [path.replace('Compiler', 'by') for path in super().det_modpath_extensions(ec)]

class Escaping(Small):
    def det_full_module_name(self, ec):
        return '../' + ec['name']

class Curious(Small):
    def det_full_module_name(self, ec):
        return ec.toolchain.mpi_family()

class Open(HierarchicalMNS):
    def det_init_modulepaths(self, ec):
        return super().det_init_modulepaths(ec) + ['Compiler/GCCcore/12.3.0']

class Private(HierarchicalMNS):
    def det_user_modpath_extensions(self, ec):
        return ['own/' + path for path in super().det_user_modpath_extensions(ec)]
""",
}


def own_scheme(site, name):
    (site.root / "schemes").mkdir(exist_ok=True)
    for stem, text in OWN_SCHEMES.items():
        (site.root / f"schemes/{stem}.py").write_text(text)
    return [f"--include-module-naming-schemes={site.root}/schemes/*.py", f"--module-naming-scheme={name}"]


@pytest.mark.parametrize(
    ("scheme", "path", "loads"),
    [
        ("Unlinked", APP, ["gompi/2023a", ZLIB.lower(), "blas/1-gcc-12.3.0-x", "sys/1"]),
        ("Renamed", f"{MPI}/app/1-s", ["blas/1-x", "sys/1"]),
    ],
)
def test_a_sites_own_scheme(eb, site, scheme, path, loads):
    app, words = stack(site), own_scheme(site, scheme)
    eb(app, *words, "--disable-rpath")
    assert tree_of(site)[path] == (loads, [])
    assert os.listdir(site.prefix / "modules") == ["all"]
    assert "No missing modules!" in eb(app, *words, "-M").lines
    assert f"\t{scheme}" in eb(*words, "--avail-module-naming-schemes").lines
    assert succeeds(site, "run", *words, APP, "--", "printenv", "EBROOTZLIB") == f"{site.prefix}/software/{ZLIB}\n"
    assert "would replace" in site.build("GCCcore-12.3.0.eb", "--module-naming-scheme=EasyBuildMNS", status=2).stderr
    assert "GCC/12.3.0 loads" in site.stoker("remove", *words, ZLIB).stderr
    succeeds(site, "verify", *words)
    succeeds(site, "remove", *words, APP)
    assert path not in tree_of(site)


@pytest.mark.parametrize(("scheme", "said"), [("Escaping", "not a plain relative one"), ("Curious", "more.py:22")])
def test_a_sites_scheme_that_cannot_be_followed_is_refused(site, scheme, said):
    assert said in site.build(site.script("one"), *own_scheme(site, scheme), status=2).stderr
    assert not tree_of(site)


def test_levels_that_stoker_would_not_follow_are_refused(site):
    core = recipe(site, *CORE, moduleclass="compiler")
    assert "det_init_modulepaths" in site.build(core, *own_scheme(site, "Open"), status=2).stderr
    words = own_scheme(site, "Private")
    assert "det_user_modpath_extensions" in site.build(core, *words, "--subdir-user-modules=my", status=2).stderr
    site.build(core, *words)


@pytest.mark.slow
def test_slurm_fills_a_hierarchy_with_few_jobs_at_once(site, slurm):
    site.wrapper = slurm
    site.build(stack(site), HMNS, "--backend=slurm", "--job-cores=1", "--job-max-jobs=2")
    assert tree_of(site) == {path: (loads, [opens] * bool(opens)) for path, (_, loads, opens) in HIERARCHY.items()}


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("modulecmd"), reason="needs Environment Modules")
def test_environment_modules_loads_a_hierarchy(stoker_eb, site):
    stoker_eb(stack(site), HMNS, "--module-syntax=Tcl", "--modules-tool=EnvironmentModules")
    script = """
        module() { eval "$(modulecmd bash "$@")"; }
        module load GCC/12.3.0 OpenMPI/4.1.5 app/1-s; echo $EBROOTAPP $EBROOTZLIB $EBVERSIONBLAS
        module purge; echo $EBROOTAPP$EBROOTZLIB$LOADEDMODULES $MODULEPATH
    """
    env = {"PATH": os.environ["PATH"], "MODULEPATH": str(core := site.prefix / "modules/all/Core")}
    done = subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True)
    software = site.prefix / "software"
    assert done.stdout.splitlines() == [f"{software / APP} {software / ZLIB} 1", str(core)], done.stderr
