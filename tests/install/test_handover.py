"""Packages that go to `eb`. The slow tests need EasyBuild's `eb` on PATH."""

import json
import os
import shutil
import subprocess

import pytest

from stoker.recipe.collection.index import default_collection
from tests.helpers import LMOD
from tests.install.test_provenance import compile_command

needs_eb = pytest.mark.skipif(not (shutil.which("eb") and LMOD.exists()), reason="needs EasyBuild and Lmod")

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


def test_hooks_send_to_eb_only_the_packages_that_the_site_lists(site, path_with_an_eb):
    site.script("base")
    (site.root / "hooks.py").touch()
    words = [site.script("top", needs=["base"]), "--hooks", site.root / "hooks.py"]
    assert builders(site, *words, path=path_with_an_eb) == {"base/1.0": "native", "top/1.0": "native"}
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
@needs_eb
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


def files_below(*folders):
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def with_hooks(site):
    """Writes a hooks file, and gives the words that use it. `eb` gets no network, as it looks for config.guess."""
    site.wrapper = ["unshare", "--map-root-user", "--net"]

    def write(text=""):
        (site.root / "hooks.py").write_text(text)
        return ["--hooks", site.root / "hooks.py", "--hooks-for", "a"]

    return write


@pytest.mark.slow
@needs_eb
@pytest.mark.parametrize(
    ("hook", "words"),
    [
        ("def parse_hook(ec): ec['versionsuffix'] = '-site'", []),
        ("def parse_hook(ec): ec['name'] = 'other'", []),
        ("def parse_hook(ec): ec['name'] = 'other'", ["--module-only"]),
        ("def pre_ready_hook(self): self.installdir += '-site'", []),
    ],
)
def test_hooks_cannot_turn_eb_on_another_install(site, namespaces, with_hooks, mode, hook, words):
    site.build(site.script("a", versionsuffix="-site"), site.script("other"))
    site.build(site.script("a"))
    installs = [site.prefix / "modules", site.prefix / "software/a", site.prefix / "software/other"]
    before = files_below(*installs)
    output = site.build("a-1.0.eb", "--rebuild", *with_hooks(hook), mode, *words, status=1).stdout
    assert "eb was stopped before it changed anything, since it would install" in output
    assert files_below(*installs) == before


@pytest.mark.slow
@needs_eb
def test_eb_runs_the_sites_hooks_and_leaves_no_secret(site, namespaces, with_hooks, mode):
    words = [*with_hooks("def pre_postproc_hook(self): open(self.installdir + '/hooked', 'w').close()"), mode]
    words += ["--keep-env", "A_TOKEN", site.script("a", "echo $A_TOKEN", needs=["base"])]
    site.script("base")
    env = {**os.environ, "A_TOKEN": "made-up0123456789"}
    site.build(*words, env=env)
    assert (site.installed("a") / "hooked").exists()
    assert os.listdir(site.installed("a") / "easybuild/reprod/hooks") == ["hooks.py"]
    assert [path for path, data in files_below(site.prefix).items() if b"made-up0123456789" in data] == []

    before = files_below(site.prefix / "software/a")
    site.build(*words, "--sanity-check-only", env=env)
    assert files_below(site.prefix / "software/a") == before
    for amendment in ("--module-only", "--skip"):
        site.build(*words, "--rebuild", amendment, env=env)
    assert site.stoker("verify").returncode == 0


@pytest.mark.slow
@needs_eb
def test_eb_takes_no_namesake_that_lies_beside_the_recipe(site, namespaces, with_hooks):
    site.sources = site.recipes
    for version in ("1.0", "2.0"):
        (site.root / version).mkdir()
        (site.root / version / "data").write_text(version)
        source = {"sources": ["data"], "source_urls": [(site.root / version).as_uri()]}
        paths = {"files": ["data"], "dirs": []}
        site.build(
            site.recipe("a", version=version, easyblock="Binary", sanity_check_paths=paths, **source), *with_hooks()
        )
        assert (site.prefix / "software/a" / version / "data").read_text() == version


@pytest.mark.slow
@needs_eb
def test_eb_compiles_with_the_hosts_gcc(site, namespaces, with_hooks):
    files = {"a.c": "int main(void) { return 0; }", "Makefile": "a: a.c"}
    checked = {"files_to_copy": ["a"], "sanity_check_paths": {"files": ["a"], "dirs": []}}
    recipe = site.recipe(
        "a", easyblock="MakeCp", files=files, toolchain={"name": "GCC", "version": "13.2.0"}, **checked
    )
    site.build(recipe, *with_hooks(), "--use-host", "GCC", "--recipes", default_collection())
    assert subprocess.run(site.installed("a", "1.0-GCC-13.2.0") / "a").returncode == 0


@pytest.mark.slow
@needs_eb
def test_a_program_from_eb_may_not_need_the_build_folder(site, namespaces, with_hooks):
    library = "echo 'int f;' | gcc -x c - -shared -o %(builddir)s/libown.so"
    program = "echo 'extern int f; int main(void) { return f; }' | gcc -x c - -x none %(builddir)s/libown.so -o own"
    site.build(site.script("a", library, program), *with_hooks(), status=1)
    assert "link audit: error: a library is needed from the build folder" in site.log("a")


@pytest.mark.slow
@needs_eb
def test_what_eb_links_is_audited_in_full(site, with_hooks):
    site.build(site.script("a", compile_command("own")), *with_hooks(), status=1)
    assert "link audit: error: libown.so is needed but not found" in site.log("a")


@pytest.mark.slow
@needs_eb
@pytest.mark.parametrize("hook", ["parse_hook", "post_install_hook"])
def test_eb_takes_over_where_a_hook_needs_more_than_stoker_offers(site, namespaces, with_hooks, hook):
    text = f"""import os
def note(*words): print(*words, file=open({str(site.root / "notes")!r}, 'a'))
def start_hook(): note('start')
def {hook}(x): x.name == 'a' and hasattr(x, 'rawtxt')
def post_postproc_hook(self): note(self.name, os.environ['SITE_ARCH'], type(self).__name__)
def end_hook(): note('end')
"""
    site.script("base")
    words, env = [site.script("a", needs=["base"]), *with_hooks(text)[:2]], {**os.environ, "SITE_ARCH": "zen4"}
    assert "hooks.py:4" in site.build(*words, env=env).output
    notes = (site.root / "notes").read_text().splitlines()
    assert notes == ["start", "base zen4 BuilderView", "a zen4 Bundle", "end"]
    assert "othing to build" in site.build(*words, env=env).output
