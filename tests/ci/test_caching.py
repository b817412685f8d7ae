import os
import shutil

import pytest

from tests.ci.conftest import program

CHAIN = """
[jobs.build]
run = "ran; mkdir -p out; grep -v '#' src/main > out/program; chmod +x out/program; ln -sf program out/link"
inputs = ["src/**"]
outputs = ["out/**"]

[jobs.test]
needs = ["build"]
matrix = { suite = ["a", "b"] }
run = 'ran; test -x out/link; grep -q ok "tests/$MATRIX_SUITE"'
inputs = ["tests/$MATRIX_SUITE"]
fail-fast = false
"""
EVERYTHING = ["build", "test (a)", "test (b)"]


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    return tmp_path_factory.mktemp("first-run")


@pytest.fixture
def chain(checkout, first_run):
    """After one run, which the first test makes and the others copy."""
    checkout.env["PATH"] = f"{first_run}/bin:{checkout.env['PATH']}"  # a program of each test's own would count
    if not any(first_run.iterdir()):
        program(first_run / "bin/ran", 'echo "$JOB_NAME" >> "$PIPELINE_DIR/../ran"')
        checkout.write(CHAIN, {"src/main": "code\n", "tests/a": "ok", "tests/b": "ok"})
        assert checkout.ran() == EVERYTHING
        for name in ("project", "cache"):
            shutil.copytree(checkout.folder / name, first_run / name, symlinks=True)
    else:
        shutil.rmtree(checkout.root)
        shutil.copytree(first_run, checkout.folder, symlinks=True, dirs_exist_ok=True)
    return checkout


def test_only_what_an_edit_concerns_runs_again(chain):
    assert set(chain.states().values()) == {"cached"}
    chain.write(files={"tests/a": "ok again", "README": ""})
    plan = chain.jobs(action="plan")
    assert (plan["test (a)"]["state"], plan["test (a)"]["reason"]) == ("run", "tests/a changed")
    assert chain.ran() == ["test (a)"]
    chain.write(files={"src/main": "code\n# a comment\n"})
    assert chain.states(action="plan") == {"build": "run", "test (a)": "maybe", "test (b)": "maybe"}
    assert chain.ran() == ["build"]  # its outputs are the same
    chain.write(files={"src/main": "other code\n"})
    assert chain.ran() == EVERYTHING


def test_going_back_restores_the_outputs_of_then(chain):
    chain.write(files={"src/main": "other code\n"})
    chain.ran()
    chain.write(files={"src/main": "code\n"})
    assert set(chain.states(action="plan").values()) == {"cached"}
    assert chain.ran() == []
    assert (chain.root / "out/program").read_text() == "code\n"


def test_another_checkout_shares_the_cache(chain):
    shutil.rmtree(chain.root / "out")
    shutil.rmtree(chain.root / ".stoker")
    chain.root = chain.root.rename(chain.folder / "elsewhere")
    assert chain.ran() == []
    assert os.readlink(chain.root / "out/link") == "program"
    assert os.access(chain.root / "out/program", os.X_OK)


def test_an_edit_that_keeps_size_and_time_is_noticed(chain):
    before = (chain.root / "src/main").stat()
    chain.write(files={"src/main": "CODE\n"})
    os.utime(chain.root / "src/main", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert chain.ran() == EVERYTHING


def test_a_failure_is_never_cached(chain):
    chain.write(files={"tests/a": "bad", "tests/b": "ok again"})
    assert chain.ran(status=1) == ["test (a)", "test (b)"]
    assert chain.ran(status=1) == ["test (a)"]


@pytest.mark.parametrize("suffix", [".zst", ".json"])
def test_a_damaged_entry_is_reported_and_run_again(chain, suffix):
    for file in chain.cache.glob(f"jobs/*{suffix}"):
        file.write_bytes(file.read_bytes()[:-9])
    shutil.rmtree(chain.root / "out")
    assert "build" in chain.ran()
    assert "damaged" in chain.last.stderr
    shutil.rmtree(chain.root / "out")
    assert chain.ran() == []


def test_with_a_trusted_key_only_signed_entries_count(chain, stoker):
    key = chain.folder / "key"
    assert stoker("cache", "keygen", key).returncode == 0
    words = ("--trusted-key", f"{key}.pub", "--signing-key", key)
    assert chain.ran(*words) == EVERYTHING
    assert "not signed" in chain.last.stderr
    assert chain.ran(*words) == []


def test_pruning_bounds_the_entries_of_jobs(chain, stoker):
    assert stoker("cache", "prune", "--cache", chain.cache, "--max-size", "0").returncode == 0
    assert chain.ran() == EVERYTHING


@pytest.mark.parametrize("in_git", [True, False])
def test_default_inputs_are_what_git_does_not_ignore(checkout, in_git):
    if not in_git:
        shutil.rmtree(checkout.root / ".git")
    checkout.cache = checkout.root / "cache-inside"
    checkout.write('[jobs.a]\nrun = "ran; date +%N > made"\noutputs = "made"', {".gitignore": "*.tmp", "x": "1"})
    assert checkout.ran() == ["a"]
    checkout.write(files={"notes.tmp": ""})
    assert checkout.ran() == []
    (checkout.root / "x").rename(checkout.root / os.fsdecode(b"caf\xe9"))
    assert checkout.ran() == ["a"]
    assert checkout.ran() == []


def test_named_variables_tools_and_ignored_files_count(checkout):
    pipeline = '[jobs.a]\nrun = "ran"\ninputs = "data"\nkey-env = "CC"\nkey-commands = "cat ../version"'
    checkout.write(pipeline, {".gitignore": "data", "data/x": "1", "../version": "1"})
    assert checkout.ran(CC="gcc") == ["a"]
    assert checkout.ran(CC="gcc", OTHER="1") == []
    assert checkout.ran(CC="clang") == ["a"]
    for file in ("../version", "data/x"):
        checkout.write(files={file: "2"})
        assert checkout.ran(CC="clang") == ["a"]


def test_the_hardware_is_in_the_key(tmp_path, monkeypatch):
    from stoker.ci.ingredients import key_of
    from stoker.ci.inputs import keys
    from stoker.ci.model import Job

    job = Job(name="a", group="a", gpus=1)
    seen = {key_of(keys.of_machine(job, tmp_path))}
    for function in ("cpu_target", "gpu_models"):
        monkeypatch.setattr(keys, function, lambda: "another")
        seen.add(key_of(keys.of_machine(job, tmp_path)))
    assert len(seen) == 3


def test_a_job_whose_input_changes_while_it_runs_is_not_cached(checkout):
    checkout.write('[jobs.a]\nrun = "ran; echo edited > x"', {"x": "first"})
    checkout.ran()
    assert "changed while it ran" in checkout.last.stderr
    checkout.write(files={"x": "first"})
    assert checkout.ran() == ["a"]


def test_the_stack_is_built_loaded_and_part_of_the_key(checkout, site):
    words = ("--prefix", site.prefix, "--recipes", site.recipes)
    site.script("base", "echo 1 > value")
    site.script("tool", needs=["base"])
    checkout.write('[jobs.a]\nrecipes = "tool-1.0.eb"\nrun = "ran; cp $EBROOTBASE/value out"\noutputs = "out"')
    assert checkout.ran(*words) == ["a"]
    assert checkout.ran(*words) == []
    site.script("base", "echo 2 > value")
    assert checkout.ran(*words, "--refresh") == ["a"]
    assert (checkout.root / "out").read_text() == "2\n"
    shutil.rmtree(site.prefix)
    shutil.rmtree(checkout.root / ".stoker/prefix")
    assert checkout.ran(*words) == []
    assert not (site.prefix / "software").exists()  # nothing is built for a job that is cached


def test_installed_modules_are_loaded_and_part_of_the_key(checkout, site):
    checkout.write('[jobs.a]\nmodules = "tool/1.0"\nrun = "ran; test -f $EBROOTTOOL/marker"')
    assert "tool/1.0" in checkout.ci("run", "--prefix", site.prefix, status=2).stderr
    for command, expected in (("true", ["a"]), ("true", []), ("touch more", ["a"])):
        site.build(site.script("tool", command))
        assert checkout.ran("--prefix", site.prefix) == expected


REPORT = '<testsuite tests="1"><testcase name="t">{}</testcase></testsuite>'


def test_a_pass_by_an_accepted_failure_lasts_only_as_long_as_the_acceptance(checkout):
    pipeline = '[jobs.a]\nrun = "sh suite"\nreports = "out.xml"'
    checkout.write(files={"suite": "ran; cp report out.xml; exit 1"})
    policy = 'version = 1\n[[accept]]\ntest = "t"\nreason = "known"\nexpires = {}-01-01'
    checkout.write(pipeline, {"report": REPORT.format("<failure/>"), "../policy": policy.format(2999)})
    assert checkout.ran("--test-policy", "../policy") == ["a"]
    assert checkout.ran("--test-policy", "../policy") == []
    checkout.write(files={"../policy": policy.format(2001)})
    assert checkout.ran("--test-policy", "../policy", status=1) == ["a"]


def test_a_failure_with_another_compiler_is_not_called_flaky(checkout):
    pipeline = '[jobs.a]\nrun = "cp $CC out.xml"\nreports = "out.xml"\nkey-env = "CC"'
    checkout.write(pipeline, {"good": REPORT.format(""), "bad": REPORT.format("<failure/>")})
    checkout.ran(CC="good")
    (verdict,) = checkout.jobs(status=1, CC="bad")["a"]["tests"]["verdicts"]
    assert verdict["verdict"] == "undecided"
