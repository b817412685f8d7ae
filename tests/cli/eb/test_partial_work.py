"""The native forms of --skip, --module-only and the like, and what they leave when they fail."""

import json
import os
import shlex
import signal
import subprocess

import pytest

from stoker.store.inventory import take_inventory
from tests.builders.python.python_projects import NEEDS_PYTHON, add_python, extension, needs_pip, with_module
from tests.cli.eb.conftest import REAL_EB, needs_real_eb, with_extensions
from tests.helpers import wait_until

BOTH_WAYS = pytest.mark.parametrize("way", ["--namespaces", "--no-namespaces"])


def snapshot(site):
    return take_inventory(site.installed("kit")), site.module_file("kit").read_text()


def state(site, recipe):
    return json.loads(site.stoker("plan", recipe, "--json").stdout)["steps"][-1]["state"]


@BOTH_WAYS
def test_a_failure_leaves_the_install_as_it_was(site, way):
    site.build(with_extensions(site, "first"), "--read-only-installdir")
    before = snapshot(site)
    harm = "echo harm > %(installdir)s/first.txt && false"
    recipe = with_extensions(site, "first", "second", sanity_check_commands=[harm])
    for mode in ("--skip", "--module-only"):
        site.build(recipe, mode, way, status=1)
        assert snapshot(site) == before


@BOTH_WAYS
def test_a_kill_leaves_the_install_as_it_was(site, way):
    site.build(with_extensions(site, "first"))
    before = snapshot(site)
    harm = f"rm %(installdir)s/first.txt && touch {site.root}/harmed && sleep 300"
    run = site.start(with_extensions(site, "first", "second", sanity_check_commands=[harm]), "--skip", way)
    wait_until((site.root / "harmed").exists)
    run.send_signal(signal.SIGKILL)
    run.communicate()
    site.build(with_extensions(site, "first"))
    assert snapshot(site) == before


@BOTH_WAYS
def test_an_ordinary_user_installs_a_folder_that_is_shut(site, way):
    site.wrapper = ["unshare", "--map-user=1234", "--map-group=1234"]
    if subprocess.run([*site.wrapper, "true"]).returncode:
        pytest.skip("needs user namespaces")
    site.build(site.script("one", "mkdir -p lib/shut", "touch lib/shut/file", "chmod 0 lib/shut/file lib/shut"), way)
    assert site.stoker("verify").returncode == 0
    assert (site.installed("one") / "lib/shut/file").stat().st_mode & 0o777 == 0o444


def test_the_key_claims_only_what_was_done(site):
    site.build(with_extensions(site, "first"))
    recipe = with_extensions(site, "first", "second", modextravars={"A": "1"})
    site.build(recipe, "--skip")
    assert state(site, recipe) == "installed"
    recipe = with_extensions(site, "first", "second", modextravars={"A": "2"}, postinstallcmds=["true"])
    site.module_file("kit").unlink()
    site.build(recipe, "--module-only")
    assert '"2"' in site.module_file("kit").read_text()
    assert state(site, recipe) == "stale"
    assert site.stoker("verify").returncode == 0


def test_files_that_stoker_did_not_build_get_no_key(site):
    site.installed("one").mkdir(parents=True)
    (site.installed("one") / "marker").touch()
    site.build(recipe := site.script("one"), "--module-only")
    assert state(site, recipe) == "installed"
    assert "no build key" in site.stoker("cache", "push", "--cache", site.root / "cache").output


@pytest.mark.slow
@needs_pip
def test_skip_with_python_packages(site):
    add_python(site)
    extensions = [extension(site, name) for name in ("first", "second")]
    for count, words in ((1, []), (2, ["--skip"])):
        recipe = site.recipe("kit", easyblock="PythonBundle", dependencies=NEEDS_PYTHON, exts_list=extensions[:count])
        site.build(recipe, *words)
    assert site.log("kit").count("pip install") == 1
    assert with_module(site, "kit/1.0", "python", "-c", "import first, second; print('both')") == "both"


def test_building_on_top_of_another_prefix(eb, site, chain):
    eb.needs_variables()
    central = site.root / "central"
    site.script("real", version="1.0.1")
    site.recipe("real", easyblock="ModuleRC", dependencies=[("real", "1.0.1")])
    site.build("mid-1.0.eb", "real-1.0.eb", "--prefix", central)
    before = take_inventory(central)
    recipe = site.script("mine", "cat $EBROOTLOW/marker $EBROOTREAL/marker > seen", needs=["mid", "real"])
    env = {"MODULEPATH": f"{site.prefix}/modules/all:{central}/modules/all"}
    assert eb(recipe, "-M", "--terse", env=env).lines == ["mine-1.0.eb"]
    eb(recipe, "--disable-robot", env=env)
    assert (site.installed("mine") / "seen").read_text() == "low\nreal\n"
    assert "Nothing to build" in site.build(recipe, "--upstream", central / "modules/all").stdout
    assert os.listdir(site.prefix / "modules/all") == ["mine"]
    assert take_inventory(central) == before


def test_a_native_easystack(site, chain):
    (site.root / "stack.yml").write_text(
        "easyconfigs:\n- mid-1.0\n- tool-1.0.eb:\n    options: {try-software-version: 1.10, hidden: yes}\n"
    )
    site.build("--easystack", site.root / "stack.yml")
    assert all(site.module_file(*module).exists() for module in (["low"], ["mid"], ["tool", ".1.10"]))
    assert "tool/1.0" in site.build(chain, "--no-dependencies", status=2).stderr


@pytest.mark.slow
@needs_real_eb
def test_hooks_easyblocks_and_partial_work_are_handed_over(eb, site):
    shim = site.root / "bin/eb"
    shim.parent.mkdir()
    shim.write_text(
        f'#!/bin/sh\nPATH={shlex.quote(os.environ["PATH"])} exec {REAL_EB.format(prefix=site.prefix)} "$@"\n'
    )
    shim.chmod(0o755)
    (site.root / "hooks.py").write_text("def parse_hook(ec):\n    ec['modloadmsg'] = ec.rawtxt and 'hooked'\n")
    (site.root / "own.py").write_text(
        "from easybuild.easyblocks.generic.bundle import Bundle\nclass EB_own(Bundle):\n    pass\n"
    )
    env = {"PATH": f"{shim.parent}:/usr/bin:/bin"}
    eb(site.script("own", easyblock=None), "--include-easyblocks=own.py", env=env)

    def run(recipe, *words, status=0):
        eb(recipe, "--hooks=hooks.py", *words, env=env, status=status)

    run(with_extensions(site, "first"))
    assert "hooked" in site.module_file("kit").read_text()
    (site.installed("kit") / "first.txt").write_text("kept")
    run(with_extensions(site, "first", "second"), "--skip", "--rebuild")
    run(with_extensions(site, "first", "second", modextravars={"NEW": "1"}), "--module-only", "--rebuild")
    assert [(site.installed("kit") / f"{name}.txt").read_text() for name in ("first", "second")] == ["kept", "second"]
    assert "NEW" in site.module_file("kit").read_text()
    run("kit-1.0.eb", "--sanity-check-only")
    (config := eb.home / ".config/easybuild/config.cfg").parent.mkdir(parents=True)
    config.write_text("[override]\nskip-sanity-check = True\n")
    run(site.script("bad", sanity_check_commands=["false"]), "--disable-skip-sanity-check", status=45)
    config.unlink()
    run(with_extensions(site, "third"), "--sanity-check-only", status=45)
