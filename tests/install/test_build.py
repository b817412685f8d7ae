import json
import os
import pty
import subprocess

import pytest

HELLO = {
    "configure": '#!/bin/sh\necho "PREFIX=${1#--prefix=}" > config.mk\n',
    "Makefile": "include config.mk\nhello: hello.c\ninstall:\n\tinstall -D hello $(PREFIX)/bin/hello\n",
    "hello.c": '#include <stdio.h>\nint main(void) { puts("hello"); }\n',
}


def hello(site, **parameters):
    paths = {"files": ["bin/hello"], "dirs": []}
    return site.recipe("hello", easyblock="ConfigureMake", files=HELLO, sanity_check_paths=paths, **parameters)


def test_builds_dependencies_and_leaves_usable_software(site):
    hello(site)
    site.build(site.script("user", "hello > greeting", needs=["hello"]))
    assert (site.installed("user") / "greeting").read_text() == "hello\n"
    assert site.stoker("run", "user/1.0", "--", "hello").stdout == "hello\n"
    assert list((site.prefix / "build").iterdir()) == []
    assert "$ make install" in site.log("hello")
    assert "Nothing to build" in site.build("user-1.0.eb").stdout


@pytest.mark.quick
def test_a_failure_stops_only_what_depends_on_it(site):
    site.script("base")
    site.script("left", "echo 'it broke' && false", needs=["base"])
    site.script("right", needs=["base"])
    top = site.script("top", needs=["left", "right"])
    done = site.build(top, "--json", status=1)
    steps = {step["module"]: step for step in json.loads(done.stdout)["steps"]}
    assert {module: step["state"] for module, step in steps.items()} == {
        "base/1.0": "passed",
        "left/1.0": "failed",
        "right/1.0": "passed",
        "top/1.0": "skipped",
    }
    assert steps["top/1.0"]["cause"] == "needs left/1.0, which failed"
    assert "left/1.0 failed in post-install" in done.stderr
    assert "it broke" in done.stderr
    assert steps["left/1.0"]["log"] in done.stderr


def test_a_missing_source_fails_its_package_alone(site):
    recipe = hello(site)
    (site.sources / "hello-1.0.tar.gz").unlink()
    done = site.build(recipe, site.script("other"), status=1)
    assert "hello/1.0 failed in fetch" in done.stdout
    assert "hello-1.0.tar.gz" in done.stdout
    assert site.module_file("other").exists()


def test_a_dry_run_prints_the_commands_of_the_build_and_changes_nothing(site):
    hello(site, configopts="--with-flavour=plain")
    recipe = site.script("user", needs=["hello"])
    printed = site.build(recipe, "--dry-run").stdout
    assert not site.prefix.exists()
    site.build(recipe)
    executed = [line for line in (site.log("hello") + site.log("user")).splitlines() if line.startswith("$ ")]
    assert any("--with-flavour=plain" in line for line in executed)
    assert [line for line in printed.splitlines() if line.startswith("$ ")] == executed


@pytest.mark.quick
def test_a_changed_recipe_is_rebuilt_and_a_changed_comment_is_not(site):
    site.build(site.script("a", "echo 1 > value"))
    assert site.states(site.script("a", "echo 1 > value", body="# a remark")) == {"a/1.0": "installed"}
    done = site.build(site.script("a", "echo 2 > value"))
    assert "postinstallcmds" in done.stdout
    assert (site.installed("a") / "value").read_text() == "2\n"


def test_a_stale_dependency_is_reported_and_rebuilt_only_on_request(site):
    site.script("base", "echo 1 > value")
    top = site.script("top", "cp $EBROOTBASE/value .", needs=["base"])
    site.build(top)
    site.script("base", "echo 2 > value")
    done = site.build(top)
    assert "base/1.0" in done.stderr
    assert "--refresh" in done.stderr
    assert (site.installed("base") / "value").read_text() == "1\n"
    assert site.states(top, "--refresh") == {"base/1.0": "passed", "top/1.0": "passed"}
    assert (site.installed("top") / "value").read_text() == "2\n"


@pytest.mark.parametrize("name", ["my prefix", "a$b", "a:b"])
def test_a_prefix_that_shells_would_split_is_refused_first(site, name):
    site.prefix = site.root / name
    assert "cannot build in" in site.build(site.script("a"), status=2).stderr
    assert not site.prefix.exists()


def test_output_sent_to_dev_stderr_does_not_truncate_the_log(site):
    site.build(site.script("a", "echo $((6 * 7))", "echo again > /dev/stderr"))
    assert "\n42\n" in site.log("a")


def test_a_server_left_running_does_not_hold_up_the_build(site, mode):
    site.build(site.script("a", "(sleep 500 &)"), mode)
    assert site.module_file("a").exists()


def test_a_terminal_gets_a_live_view(site):
    ours, theirs = pty.openpty()
    command = site.command("build", site.script("a", "sleep 1"))
    with subprocess.Popen(command, stdout=theirs, env={**os.environ, "TERM": "xterm", "COLUMNS": "100"}) as build:
        os.close(theirs)
        shown = b""
        with pytest.raises(OSError, match="Input/output error"):
            while True:
                shown += os.read(ours, 4096)
    assert build.returncode == 0
    assert b"0 of 1 done, 1 running" in shown
    assert b"post-install" in shown


def test_a_closed_pipe_does_not_end_the_build(site):
    build = site.start(site.script("a", "sleep 0.5"))
    build.stdout.readline()
    build.stdout.close()
    build.wait()
    assert site.module_file("a").exists()


def test_every_obstacle_is_named_at_once(site):
    site.script("a", osdependencies=["no-such-package"])
    errors = site.build(site.script("b", needs=["a"], osdependencies=["nor-this"]), status=2).stderr
    assert "no-such-package" in errors and "nor-this" in errors


def test_the_advice_after_a_failure_names_the_recipe_so_that_it_is_found(site):
    recipe = site.root / "elsewhere/a-1.0.eb"
    recipe.parent.mkdir()
    (site.recipes / site.script("a", "false")).rename(recipe)
    assert f"`stoker shell {recipe}`" in site.build(recipe, status=1).stdout


def test_the_umask_holds_for_logs_too(site):
    site.build(site.script("a"), "--umask", "002")
    assert {path.stat().st_mode & 0o777 for path in (site.prefix / "logs").rglob("*") if path.is_dir()} == {0o775}
