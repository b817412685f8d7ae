"""What each release stored still opens, and what it offered is still there. record.py adds a release."""

import json
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from stoker.plan.cpu import cpu_target
from stoker.store.manifest import this_machine
from tests.helpers import STOKER, Site
from tests.released import interface

HERE = Path(__file__).parent
pytestmark = pytest.mark.parametrize("release", sorted(path.stem for path in HERE.glob("*.json")))


@pytest.fixture
def old(release, tmp_path):
    with tarfile.open(HERE / f"{release}.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "fully_trusted_filter", None)
        archive.extractall(tmp_path)
    return Site(tmp_path / "site")


def ask(site, *words, folder="."):
    done = subprocess.run([*STOKER, *words, "--json"], cwd=site.root / folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def manifest_of(site, name):
    return json.loads((site.installed(name) / "easybuild/stoker-manifest.json").read_text())


def skip_on_another_system(site):
    then, now = manifest_of(site, "top")["machine"], this_machine()
    if (then["system"], then["architecture"]) != (now.system, now.architecture):
        pytest.skip(f"the sample's caches are for {then['system']} on {then['architecture']}")


def test_no_option_or_parameter_is_gone(release):
    offered = json.loads((HERE / f"{release}.json").read_text())
    options, names = interface.options(), interface.python_names()
    for command, flags in offered["options"].items():
        assert set(flags) <= set(options[command]), command
    for name, parameters in offered["python"].items():
        assert names[name][: len(parameters)] == parameters, name


def test_the_prefix_opens_whole(old):
    stored = manifest_of(old, "top")
    assert stored.items() <= ask(old, "why", "top/1.0", "--prefix=prefix")["modules"][0]["manifest"].items()
    (old.installed("top") / "seen").write_text("edited")
    done = old.stoker("verify")
    assert (done.returncode, "seen" in done.stdout, "marker" in done.stdout) == (1, True, False)


def test_the_chores_work_on_it_and_gc_takes_only_what_it_is_told_to(old):
    installs = ask(old, "outdated", "--prefix=prefix", "--recipes=recipes")["installs"]
    assert [[change[:15] for change in each["changes"]] for each in installs] == [
        ["it was built in"]
    ] * 2  # it has moved
    ask(old, "lock", "top-1.0.eb", "--recipes=recipes", "--prefix=prefix", "--output=stack.lock")
    assert ask(old, "diff", "prefix", "stack.lock")["same"]
    ask(old, "remove", "top/*", "--prefix=prefix")
    assert [each["module"] for each in ask(old, "gc", "--prefix=prefix")["kept"]] == ["low/1.0"]
    ask(old, "mark", "--dependency", "low", "--prefix=prefix")
    assert ask(old, "gc", "--prefix=prefix")["removed"] == ["low/1.0"]


def test_build_keys_stay_and_the_signed_cache_restores(old):
    skip_on_another_system(old)
    key = manifest_of(old, "top")["key"]
    old.prefix = old.root / "second"
    trusted = ["--cache", old.root / "cache", "--trusted-key", old.root / "site.key.pub"]
    done = old.build("top-1.0.eb", *trusted, "--json")
    expected = "passed" if "it was built for the CPU x86_64_v4" in done.stderr else "cached"  # on an older CPU
    assert [step["state"] for step in json.loads(done.stdout)["steps"]] == [expected, expected]
    assert (manifest_of(old, "top")["key"], (old.installed("top") / "seen").read_text()) == (key, "low\n")


def test_the_history_and_its_export_give_their_verdicts(old):
    subprocess.run([*STOKER, "tests", "import", "history.jsonl.gz", "--history=new.db"], cwd=old.root, check=True)
    for history in ("history.db", "new.db"):
        verdicts = ask(old, "tests", "verdicts", f"--history={history}")["verdicts"]
        assert sorted(each["verdict"] for each in verdicts) == ["regression", "stable"]


def test_a_job_that_passed_is_not_run_again(old):
    skip_on_another_system(old)
    if (old.root / "cpu").read_text() != cpu_target():
        pytest.skip("a job's key holds the CPU")
    (old.root / "project/out").unlink()
    shutil.rmtree(old.root / "project/.stoker")
    (job,) = ask(old, "ci", "run", "--cache=../jobs", "--prefix=../prefix", folder="project")["jobs"]
    assert (job["state"], (old.root / "project/out").read_text()) == ("cached", "made\n")
