import shutil
import signal
import subprocess

import pytest

from tests.helpers import wait_until


@pytest.fixture
def package(site):
    """Each step notes that it ran, and fails while a file names it."""

    def step(name):
        return f"echo {name} >> {site.root}/steps && ! grep -qs {name} {site.root}/broken"

    files = {
        "configure": f'#!/bin/sh\necho "PREFIX=${{1#--prefix=}}" > config.mk\n{step("configure")}\n',
        "Makefile": f"include config.mk\nall:\n\t{step('build')}\ninstall:\n\tcp data $(PREFIX) && {step('install')}\n",
        "data": "original\n",
    }

    def write(**parameters):
        if not (site.sources / "a-1.0.tar.gz").exists():
            site.tarball("a", files)
        checks = {"sanity_check_paths": {"files": ["data"], "dirs": []}, "sanity_check_commands": [step("sanity")]}
        return site.recipe("a", easyblock="ConfigureMake", sources=["a-1.0.tar.gz"], **checks, **parameters)

    return write


def fail_in(site, phase, recipe, *words):
    (site.root / "broken").write_text(phase)
    site.build(recipe, *words, status=1)
    (site.root / "broken").unlink()
    (site.root / "steps").unlink()


def steps(site):
    return (site.root / "steps").read_text().split()


@pytest.mark.parametrize("phase", ["build", "sanity"])
def test_resume_goes_on_from_the_phase_that_failed(site, package, mode, phase):
    fail_in(site, phase, package(), mode)
    site.build(package(), "--resume", mode)
    assert steps(site) == {"build": ["build", "install", "sanity"], "sanity": ["sanity"]}[phase]
    assert site.log("a").count("$ ./configure") == 1
    assert "== failed" not in site.log("a")
    assert (site.installed("a") / "data").read_text() == "original\n"


def test_resume_can_fail_again_and_be_resumed_again(site, package):
    fail_in(site, "build", package())
    fail_in(site, "install", package(), "--resume")
    site.build(package(), "--resume")
    assert steps(site) == ["install", "sanity"]


def test_without_resume_a_build_starts_over(site, package):
    fail_in(site, "install", package())
    site.build(package())
    assert steps(site) == ["configure", "build", "install", "sanity"]


def test_an_edit_takes_effect_from_the_first_phase_that_it_changes(site, package):
    fail_in(site, "sanity", package())
    site.build(package(buildopts="X=1"), "--resume")
    assert steps(site) == ["build", "install", "sanity"]


def test_a_new_patch_makes_resume_start_over(site, package):
    fail_in(site, "install", package())
    (site.recipes / "fix.patch").write_text("--- a/data\n+++ b/data\n@@ -1 +1 @@\n-original\n+patched\n")
    site.build(package(patches=["fix.patch"]), "--resume")
    assert steps(site)[0] == "configure"
    assert (site.installed("a") / "data").read_text() == "patched\n"


def test_shell_opens_the_failed_build_and_its_changes_are_resumed(site, package, mode):
    site.script("tool")
    recipe = package(builddependencies=[("tool", "1.0")])
    fail_in(site, "build", recipe, mode)
    done = site.stoker("shell", recipe, mode, input="echo $EBVERSIONTOOL > data; make install; exit 3")
    assert done.returncode == 3, done.output
    assert "stopped in build" in done.stderr
    assert not site.installed("a").exists()
    site.build(recipe, "--resume", mode)
    assert (site.installed("a") / "data").read_text() == "1.0\n"


def test_shell_unpacks_a_recipe_that_was_never_built(site, package):
    done = site.stoker("shell", package(), "--", "cat", "data")
    assert (done.returncode, done.stdout) == (0, "original\n"), done.output
    assert not site.module_file("a").exists()


def test_shell_keeps_the_work_of_an_interrupted_build(site):
    recipe = site.script("a", "touch %(builddir)s/hours-of-work", f"touch {site.root}/up; sleep 600")
    build = site.start(recipe)
    wait_until((site.root / "up").exists)
    build.send_signal(signal.SIGINT)
    build.communicate()
    done = site.stoker("shell", recipe, "--", "ls")
    assert done.stdout == "hours-of-work\n", done.output
    assert "sleep 600" in done.stderr


@pytest.mark.parametrize("change", ["option", "toolchainopts", "dependency"])
def test_resume_keeps_no_objects_that_the_build_key_would_belie(site, package, change):
    needs = {"dependencies": [("b", "1.0")]}
    site.script("b")
    fail_in(site, "install", package(**needs))
    if change == "dependency":
        site.build(site.script("b", "touch more"))
    recipe = package(**needs, **({"toolchainopts": {"rpath": False}} if change == "toolchainopts" else {}))
    done = site.build(recipe, "--resume", *(["--no-rpath"] if change == "option" else []))
    assert "== resuming" not in site.log("a")
    assert "built from the start" in done.output


def test_resume_does_not_unpack_and_patch_an_extension_again(site):
    if not shutil.which("perl"):
        pytest.skip("needs perl")
    script = 'open F, ">Makefile"; print F "all:\\n\\ttest -e new && grep edited data\\ntest install:\\n"'
    site.tarball("Ext", {"Makefile.PL": script, "data": "original\n"})
    (site.recipes / "new.patch").write_text("--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+new\n")
    extension = ("Ext", "1.0", {"patches": [("new.patch", 1)], "modulename": False})
    recipe = site.script("a", exts_defaultclass="PerlModule", exts_list=[extension])
    assert "failed in extensions" in site.build(recipe, status=1).output
    assert site.stoker("shell", recipe, input="echo edited > data").returncode == 0
    site.build(recipe, "--resume")


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM])
def test_a_shell_that_is_cut_off_keeps_the_partial_install(site, package, mode, number):
    fail_in(site, "sanity", package(), mode)
    shell = subprocess.Popen(
        site.command("shell", package(), mode, "--", "sh", "-c", f"touch {site.root}/up; sleep 600")
    )
    wait_until((site.root / "up").exists)
    shell.send_signal(number)
    assert shell.wait() == 128 + number
    assert not site.installed("a").exists()
    site.build(package(), "--resume", mode)
    assert steps(site) == ["sanity"]


def test_resume_does_not_repeat_post_install_commands(site):
    recipe = site.script("a", "ln -s marker link", f"test -e {site.root}/mended")
    site.build(recipe, status=1)
    (site.root / "mended").touch()
    assert "warning" not in site.build(recipe, "--resume").output


def test_resume_warns_that_an_edited_step_may_have_left_files(site):
    site.build(site.script("a", "touch wrong", sanity_check_commands=["false"]), status=1)
    assert "may remain in the install" in site.build(site.script("a", "touch right"), "--resume").output
