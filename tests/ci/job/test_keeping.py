"""What must not get into the cache, and what a hit must leave alone."""

import signal
import subprocess

import pytest

from tests.helpers import wait_until

A = ["a"]


def meanwhile(checkout, action):
    """Run a pipeline whose job calls `pause`, do something then, and return what the run printed."""
    (checkout.folder / "bin/pause").write_text("touch ../paused; until [ -e ../go ]; do sleep 0.02; done")
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    run = subprocess.Popen(checkout.command("run"), cwd=checkout.root, env=checkout.env, **options)
    wait_until(lambda: (checkout.folder / "paused").exists() or run.poll() is not None)
    action(run)
    (checkout.folder / "go").touch()
    return run.communicate()[0]


@pytest.mark.parametrize(
    ("path", "doubt"),
    [
        ("out/mine", "out/mine was written while it ran, but not by it"),
        ("new.c", "its input new.c appeared"),
        ("../data", "data changed while it ran"),
        ("same", "same changed while it ran"),
        ("unread", "unread changed while it ran"),
    ],
)
def test_a_change_during_the_run_keeps_it_from_the_cache(checkout, path, doubt):
    pipeline = '[jobs.a]\nrun = "mkdir -p out; cat ../data same > out/x; . pause"\noutputs = "out"'
    checkout.write(pipeline, {"../data": "", "same": "text", "unread": "text"})
    assert doubt in meanwhile(checkout, lambda _: checkout.write(files={path: "text"}))
    assert not list(checkout.cache.glob("jobs/*"))
    checkout.ran()
    assert (checkout.root / path).exists()


def test_what_a_kill_left_half_written_is_set_aside(checkout):
    makefile = "out/x:\n\tmkdir -p out; (echo first; . ../bin/pause; echo second) > $@"
    checkout.write('[jobs.a]\nrun = "make"\noutputs = "out"\nincremental = true', {"Makefile": makefile})

    def kill_all(run):
        ours = [run.pid]
        for process in ours:
            ours += map(int, subprocess.run(["pgrep", "-P", str(process)], capture_output=True).stdout.split())
        for number in (signal.SIGSTOP, signal.SIGKILL):
            subprocess.run(["kill", f"-{int(number)}", *map(str, ours)], capture_output=True)
        checkout.write(files={"out/notes": "mine"})

    meanwhile(checkout, kill_all)
    assert "its last run was killed" in checkout.ci("run").stdout
    assert (checkout.root / "out/x").read_text() == "first\nsecond\n"
    assert (checkout.root / "out/notes").exists()


def test_what_a_failure_left_is_not_built_on(checkout):
    makefile = "out:\n\t(echo first; test -e ../fixed; echo second) > $@"
    checkout.write(
        '[jobs.a]\nrun = "make SHELL=\'sh -e\'"\noutputs = "out"\nincremental = true', {"Makefile": makefile}
    )
    checkout.ran(status=1)
    (checkout.folder / "fixed").touch()
    checkout.ran()
    assert (checkout.root / "out").read_text() == "first\nsecond\n"


def test_what_a_process_in_the_background_is_writing_is_not_stored(checkout):
    script = "(echo first; sleep 200; echo second) > out & until [ -s out ]; do sleep 0.02; done"
    checkout.write(f'[jobs.a]\nrun = "{script}"\noutputs = "out"')
    assert "had not finished out" in checkout.ci("run").stdout


def test_a_file_that_was_there_before_is_neither_stored_nor_missed(checkout):
    checkout.write('[jobs.a]\nrun = "ran; make"\noutputs = "out"', {".gitignore": "out"})
    checkout.write(files={"Makefile": "all: out/a out/b\nout/%:\n\tmkdir -p out; echo made > $@", "out/a": "by hand"})
    checkout.commit()
    assert [checkout.ran(), checkout.ran()] == [A, []]
    checkout.clone()
    assert checkout.ran() == A
    assert (checkout.root / "out/a").read_text() == "made\n"


@pytest.mark.parametrize("kind", ["tracked", "untracked", "ignored"])
def test_an_edited_output_is_not_restored_over_and_is_kept(checkout, kind):
    checkout.write('[jobs.a]\nrun = "ran; echo made > out"\ninputs = []\noutputs = "out"')
    checkout.ran()
    checkout.write(files={".gitignore": "out" * (kind == "ignored")})
    if kind == "tracked":
        checkout.commit()
    checkout.write(files={"out": "a day of work"})
    assert checkout.jobs(action="plan")["a"]["reason"] == "out was edited by hand"
    assert checkout.ran() == A
    assert "overwrote edits to out" in checkout.last.stderr
    assert [file.read_text() for file in checkout.root.glob(".stoker/kept/*/out")] == ["a day of work"]
    assert checkout.ran() == []


@pytest.mark.parametrize(
    "formatter", ["sed -i s/old/new/ src/*", "for f in src/*; do mv $f ../was; sed s/old/new/ ../was > $f; done"]
)
def test_the_files_of_a_formatter_stay_sources(checkout, formatter):
    pipeline = f"""
        [jobs.a]
        run = "ran; {formatter}"
        inputs = "src"
        outputs = "src"
        [jobs.b]
        needs = "a"
        run = "ran; cat src/* > all"
        outputs = "all"
    """
    checkout.write(pipeline, {"src/a": "old"})
    for files, whole in (({}, "new"), ({"src/a": "new old"}, "new new"), ({"src/b": "!"}, "new new!")):
        checkout.write(files=files)
        checkout.ran()
        assert (checkout.root / "all").read_text() == whole
    assert checkout.ran() == []


def test_what_a_later_job_writes_among_the_outputs_is_no_edit(checkout):
    checkout.write("""
        [jobs.a]
        run = "ran; mkdir -p out; echo made > out/db"
        outputs = "out"
        [jobs.b]
        needs = "a"
        run = "date +%N | tee out/log >> out/db"
    """)
    assert [checkout.ran(), checkout.ran(), checkout.ran("--afresh"), checkout.ran()] == [A, [], A, []]
    assert "warning" not in checkout.last.stderr


def test_a_private_output_is_restored_as_private(checkout):
    checkout.write('[jobs.a]\nrun = "touch key open; chmod 600 key"\noutputs = "{key,open}"')
    checkout.commit()
    checkout.ran()
    modes = [(checkout.root / name).stat().st_mode for name in ("key", "open")]
    checkout.clone()
    assert checkout.states() == {"a": "cached"}
    assert [(checkout.root / name).stat().st_mode for name in ("key", "open")] == modes


def test_secrets_reach_no_log_entry_or_report(checkout):
    secret, own = "made-up-secret-1", "made-up-secret-2"
    report = '<testsuite><testcase name="t"><failure message="%s"/></testcase></testsuite>'
    checkout.write(f"""
        [jobs.a]
        run = "echo $MY_TOKEN; echo $MY_TOKEN | gzip > out"
        outputs = "out"
        [jobs.b]
        env.DB_PASSWORD = "{own}"
        run = \"\"\"echo $DB_PASSWORD; printf '{report}' $MY_TOKEN$DB_PASSWORD > b.xml\"\"\"
        reports = "b.xml"
        [jobs.c]
        run = "echo $MY_TOKEN"
        [jobs.d]
        run = "true"
        key-commands = "echo $MY_TOKEN >&2; false"
    """)
    reports = ("--junit", "../junit.xml", "--html", "../page.html")
    done = checkout.ci("run", "--json", *reports, status=1, MY_TOKEN=secret, GITHUB_STEP_SUMMARY="../summary")
    assert "out holds the secret $MY_TOKEN" in done.stderr
    said = done.stdout + done.stderr + checkout.ci("plan", "--json", MY_TOKEN=secret).stdout
    files = [
        file for file in checkout.folder.rglob("*") if file.is_file() and file.name not in ("stoker.toml", "b.xml")
    ]
    assert [file for file in files if b"made-up-secret" in file.read_bytes()] == []
    assert "made-up-secret" not in said
