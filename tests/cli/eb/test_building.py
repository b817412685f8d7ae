import grp
import os
import stat
import subprocess

import pytest

from tests.cli.eb.conftest import MAKEFILE, made, with_extensions
from tests.helpers import LMOD, wait_until


def test_the_robot_and_what_is_installed_already(eb, site, chain):
    assert "mid/1.0" in eb(chain, "--disable-robot", status=1).output
    assert {f"   * [SUCCESS] {name}/1.0" for name in ("tool", "low", "mid", "top")} <= set(eb(chain).lines)
    site.script("low", "touch again")
    assert "== low/1.0 is already installed (module found), skipping" in eb("low-1.0.eb").lines
    assert not (site.installed("low") / "again").exists()
    eb("low-1.0.eb", "--rebuild")
    assert (site.installed("low") / "again").exists()
    assert "touch again" in (site.prefix / "ebfiles_repo/low/low-1.0.eb").read_text()


FAULTS = {
    "a command": (1, lambda site: site.script("one", "false")),
    "a test": (1, lambda site: made(site, "one", runtest="check")),
    "the recipe": (1, lambda site: site.script("one", dependancies=[])),
    "no recipe": (4, lambda site: "one-1.0.eb"),
    "no easyblock": (6, lambda site: site.recipe("one", easyblock=None)),
    "no dependency": (31, lambda site: site.script("one", needs=["absent"])),
    "no OS package": (32, lambda site: site.script("one", osdependencies=["no-such-package"])),
    "no source": (41, lambda site: site.recipe("one", easyblock="Tarball", sources=["absent.tar.gz"])),
    "a checksum": (42, lambda site: made(site, "one", checksums=["0" * 64])),
    "a sanity check": (45, lambda site: site.script("one", sanity_check_commands=["false"])),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_exit_statuses(eb, site, fault):
    status, write = FAULTS[fault]
    eb(write(site), status=status, env=None if eb.is_real else {"PATH": "/usr/bin:/bin"})
    assert not site.module_file("one").exists()


def test_nothing_starts_after_a_failure_unless_told(eb, site):
    words = [site.script("first", sanity_check_commands=["false"]), site.script("second"), "--parallel=1"]
    assert {"   * [FAILED]  first/1.0", "   * [SKIPPED] second/1.0"} <= set(eb(*words, status=45).lines)
    assert "   * [SUCCESS] second/1.0" in eb(*words, "--keep-going", status=1).lines


def test_force_also_passes_over_os_packages(eb, site):
    recipe = site.script("one", osdependencies=["no-such-package"])
    eb(recipe, "--rebuild", status=32)
    eb(recipe, "--force")
    assert site.module_file("one").exists()


@pytest.mark.parametrize("word", ["--skip-test-step", "--ignore-test-failure"])
def test_failing_tests(eb, site, word):
    eb(made(site, "one", runtest="check"), word)
    assert site.module_file("one").exists()


def test_folders_and_the_module(eb, site):
    recipe = made(site, "one", postinstallcmds=["echo $TMPDIR %(builddir)s > %(installdir)s/where"])
    folders = ["--installpath-software=soft", "--installpath-modules=mods", "--buildpath=work", "--tmpdir=scratch"]
    eb(recipe, *folders, "--module-syntax=Tcl", "--filter-env-vars=LIBRARY_PATH", "--set-default-module")
    temporary, build = (site.root / "soft/one/1.0/where").read_text().split()
    assert (site.root / temporary).parent == site.root / "scratch"
    assert build.startswith(f"{site.root}/work/")
    words = (site.root / "mods/all/one/1.0").read_text().split()
    assert ("LD_LIBRARY_PATH" in words, "LIBRARY_PATH" in words) == (True, False)
    assert {".version", ".modulerc"} & set(os.listdir(site.root / "mods/all/one"))


@pytest.mark.parametrize(
    ("words", "folder", "file"),
    [
        ("--umask=002", 0o755, 0o644),
        ("--umask=002 --group-writable-installdir", 0o775, 0o664),
        ("--read-only-installdir --set-gid-bit --group={group}", 0o2550, 0o440),
    ],
)
def test_permissions(eb, site, words, folder, file):
    eb(site.script("one"), *words.format(group=grp.getgrgid(os.getegid()).gr_name).split())
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (site.installed("one"), site.installed("one") / "marker")]
    assert list(map(oct, modes)) == [oct(folder), oct(file)]


@pytest.mark.skipif(not LMOD.exists(), reason="needs Lmod")
def test_the_module_tools_cache(eb, site):
    eb(site.script("one"), "--update-modules-tool-cache")
    assert "one/1.0" in (eb.home / ".lmod.d/.cache/moduleT.lua").read_text()


def test_flags_reach_the_build(eb, site):
    site.script("GCCcore", version="13.1", modextravars={"EBROOTGCC": "/usr"})
    site.script("CUDA")
    link = "echo 'int main(){}' | gcc -x c - -o probe"
    body = "toolchain = {'name': 'GCCcore', 'version': '13.1'}\ndependencies = [('CUDA', '1.0', '', SYSTEM)]"
    recipe = site.script("one", "echo $CFLAGS %(cuda_cc_cmake)s > flags", link, body=body)
    root = site.installed("one", "1.0-GCCcore-13.1")
    for rpath in ("--rpath", "--disable-rpath"):
        eb(
            recipe,
            "--optarch=-mno-such-cpu",
            "--cuda-compute-capabilities=8.0",
            rpath,
            "--rebuild",
            "--skip-sanity-check",
        )
        assert {"-mno-such-cpu", "80"} <= set((root / "flags").read_text().split())
        assert (b"$ORIGIN" in (root / "probe").read_bytes()) == (rpath == "--rpath")


@pytest.mark.parametrize(
    ("optarch", "flag"),
    [("", None), ("GCC:", None), ("Intel:-xY", "-march=native"), ("GCC:march=x;Intel:", "-march=x")],
)
@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the flags are those of x86")
def test_forms_of_optarch(eb, site, optarch, flag):
    site.script("GCCcore", version="13.1", modextravars={"EBROOTGCC": "/usr"})
    recipe = site.script("one", "echo $CFLAGS > flags", body="toolchain = {'name': 'GCCcore', 'version': '13.1'}")
    eb(recipe, f"--optarch={optarch}", "--skip-sanity-check")
    flags = (site.installed("one", "1.0-GCCcore-13.1") / "flags").read_text().split()
    assert next((each for each in flags if each.startswith("-m")), None) == flag


@pytest.mark.parametrize(("words", "cores"), [("--parallel=4", "4"), ("--parallel=4 --max-parallel=3", "3")])
def test_parallel(eb, site, words, cores):
    eb(site.script("one", "echo %(parallel)s > cores"), *words.split())
    assert (site.installed("one") / "cores").read_text().strip() == cores


def test_only_a_named_recipe_becomes_the_default(eb, site):
    site.script("low")
    eb(site.script("top", needs=["low"]), "--set-default-module")
    assert os.listdir(site.module_file("low").parent) == ["1.0.lua"]
    assert {"default", ".modulerc.lua"} & set(os.listdir(site.module_file("top").parent))


def test_what_colleagues_share_has_the_sites_modes(eb, site):
    (site.root / "upstream").mkdir()
    recipe = made(site, "one", source_urls=[f"file://{site.root}/upstream"])
    (site.sources / "one-1.0.tar.gz").rename(site.root / "upstream/one-1.0.tar.gz")
    group = grp.getgrgid(os.getegid()).gr_name
    eb(recipe, "--umask=002", "--set-gid-bit", f"--group={group}", "--repositorypath=archive,below")
    shared = [site.root / "archive/below/one", site.root / "archive/below/one/one-1.0.eb", site.module_file("one")]
    assert [oct(stat.S_IMODE(path.stat().st_mode)) for path in shared] == ["0o2775", "0o664", "0o664"]
    assert (site.sources / "o/one").stat().st_mode & stat.S_IWGRP


def test_the_lock_has_the_name_of_the_path_as_it_was_given(eb, site):
    (site.root / "real").mkdir()
    (site.root / "link").symlink_to("real")
    eb(site.script("one", "ls ../../.locks > locks"), "--installpath=link", "--subdir-software=soft")
    name = f"{site.root}/link/soft/one/1.0.lock".replace("/", "_")
    assert name in (site.root / "real/soft/one/1.0/locks").read_text().split()


def test_a_licence_must_be_accepted_before_anything_is_fetched(eb, site):
    recipe = site.recipe("CUDA", version="12.1.1", easyblock=None, sources=["cuda_absent_linux.run"])
    assert "--accept-eula-for" in eb(recipe, status=1).stderr
    eb(recipe, "--accept-eula-for=CUDA", status=41)


def test_sources_are_sought_in_each_folder_and_downloaded_to_the_first(eb, site):
    (site.root / "upstream").mkdir()
    recipes = [made(site, "one"), made(site, "two", source_urls=[f"file://{site.root}/upstream"])]
    (site.sources / "two-1.0.tar.gz").rename(site.root / "upstream/two-1.0.tar.gz")
    eb(*recipes, "--fetch", "--sourcepath=first:sources")
    assert [file.name for file in site.root.glob("first/?/*/*.tar.gz")] == ["two-1.0.tar.gz"]


def test_fetching_builds_nothing(eb, site):
    (site.root / "upstream").mkdir()
    recipe = made(site, "one", source_urls=[f"file://{site.root}/upstream"])
    (site.sources / "one-1.0.tar.gz").rename(site.root / "upstream/one-1.0.tar.gz")
    eb(recipe, "--fetch")
    assert (site.sources / "o/one/one-1.0.tar.gz").exists()
    assert not site.module_file("one").exists()
    eb(made(site, "two", checksums=["0" * 64]), "--fetch", status=42)
    eb(site.recipe("three", easyblock="Tarball", sources=["absent.tar.gz"]), "--fetch-all", status=1)


def test_a_source_that_only_a_dependency_has_a_url_for(eb, site):
    (site.root / "upstream").mkdir()
    made(site, "base", source_urls=[f"file://{site.root}/upstream"])
    shared = {"sources": [{"filename": "base-1.0.tar.gz", "alt_location": "base"}], "needs": ["base"]}
    recipe = made(site, "part", **shared, checksums=[site.tarball("base", {"Makefile": MAKEFILE})])
    (site.sources / "base-1.0.tar.gz").rename(site.root / "upstream/base-1.0.tar.gz")
    assert site.stoker("check", recipe, "--recipes", site.recipes).returncode == 0
    eb(recipe)


def test_trying_a_version_and_amendments(eb, site):
    (site.recipes / "note.txt").write_text("beside the recipe")
    site.tarball("one", {"file": "new"}, "2.0")
    body = "postinstallcmds = ['echo old >> %(installdir)s/order']\nmodextravars = {'SEEN': version}"
    checks = {"files": ["file"], "dirs": []}
    parameters = {"sources": ["one-%(version)s.tar.gz"], "patches": [("note.txt", ".")], "sanity_check_paths": checks}
    recipe = site.recipe("one", body, easyblock="Tarball", files={"file": "old"}, **parameters)
    before = (site.recipes / recipe).read_text()
    amendments = ["--try-amend=postinstallcmds=echo new >> %(installdir)s/order,", "--try-amend=versionsuffix=-x"]
    eb(recipe, "--try-software-version=2.0", *amendments)
    root = site.installed("one", "2.0-x")
    assert [(root / name).read_text() for name in ("file", "order", "note.txt")] == [
        "new",
        "new\nold\n",
        "beside the recipe",
    ]
    assert 'setenv("SEEN", "2.0")' in site.module_file("one", "2.0-x").read_text()
    assert (site.recipes / recipe).read_text() == before


def test_skip_adds_only_the_missing_extensions(eb, site):
    eb(with_extensions(site, "first"))
    (site.installed("kit") / "first.txt").write_text("kept")
    recipe = with_extensions(site, "first", "second")
    eb(recipe, "--skip")
    assert not (site.installed("kit") / "second.txt").exists()
    eb(recipe, "--skip", "--rebuild")
    assert [(site.installed("kit") / f"{name}.txt").read_text() for name in ("first", "second")] == ["kept", "second"]
    assert "first-1.0,second-1.0" in site.module_file("kit").read_text()


def test_module_only_and_sanity_check_only(eb, site):
    recipe = site.script("one", "touch built", modextravars={"NEW": "1"})
    eb(recipe, "--sanity-check-only", status=1)
    eb(recipe, "--module-only", status=45)
    eb.pretend_installed("one")
    eb(recipe, "--module-only", "--rebuild")
    assert "NEW" in site.module_file("one").read_text()
    assert not (site.installed("one") / "built").exists()
    eb(recipe, "--sanity-check-only")
    (site.installed("one") / "marker").unlink()
    eb(recipe, "--sanity-check-only", status=45)
    eb(recipe, "--module-only", "--force")


def test_injecting_checksums(eb, site):
    digest = site.tarball("one", {"file": ""})
    recipe = site.recipes / site.recipe(
        "one", "sources = [SOURCE_TAR_GZ]\n\nmoduleclass = 'tools'", easyblock="Tarball"
    )
    before = recipe.read_text()
    eb(recipe, "--inject-checksums")
    added = f"checksums = ['{digest}']\n"
    assert recipe.read_text() == before.replace("_GZ]\n", f"_GZ]\n{added}")
    assert [file.read_text() for file in site.recipes.glob("*.bak_*")] == [before]
    eb(recipe, "--inject-checksums", status=1)
    eb(recipe, "--inject-checksums=sha512", "--force")
    assert digest not in recipe.read_text()


@pytest.mark.slow
def test_job_submits_to_slurm_and_returns(stoker_eb, site, slurm):
    site.wrapper = slurm
    site.script("low", f"until test -e {site.root}/go; do sleep 0.1; done")
    recipe = site.script("top", needs=["low"])
    assert "Submitted 2 jobs" in stoker_eb(recipe, "--job", "--job-cores=1", "--job-output-dir=jobs").stdout
    assert subprocess.check_output([*slurm, "squeue", "-ho", "%l"], text=True).split() == ["1-00:00:00"] * 2
    assert not site.module_file("low").exists()
    (site.root / "go").touch()
    wait_until((site.prefix / "ebfiles_repo/top/top-1.0.eb").exists)
    assert site.module_file("top").exists()
    assert (site.root / "jobs/top/1.0.log").exists()
