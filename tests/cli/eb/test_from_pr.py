"""Only stoker runs these: `eb` can't be pointed at another server."""

import hashlib
import json
import os
import re

import pytest

from tests.helpers import Site
from tests.sources.github import Repo
from tests.sources.servers import web_servers

TOKEN = "a-secret-of-no-known-form"
ONLINE = {"STOKER_OFFLINE": "0"}
EASYBLOCK = "class Bundle(EasyBlock):\n    pass\n"


@pytest.fixture
def repo(site, monkeypatch):
    with web_servers() as start:
        repo = Repo(start(), start())
        monkeypatch.setenv("STOKER_GITHUB_API", repo.api.url)
        monkeypatch.setenv("STOKER_GITHUB_TOKEN", TOKEN)
        monkeypatch.setenv("XDG_CACHE_HOME", str(site.root / "cache"))
        yield repo


@pytest.fixture
def recipe(site):
    """Gives {path in the repository: text} of a package whose file `said` holds `says`."""
    author = Site(site.root / "author")

    def make(name, says="pulled", **parameters):
        file = author.script(name, f"echo {says} > said", **parameters)
        return {f"easybuild/easyconfigs/{name[0]}/{name}/{file}": (author.recipes / file).read_text()}

    return make


def said(site):
    return {file.parts[-3]: file.read_text().strip() for file in site.prefix.glob("software/*/1.0/said")}


def listed(done):
    return re.findall(r"\(module: (\w+)/", done.stdout)


def test_a_rebuild_of_dependents_keeps_the_recipe_of_a_pull_request(stoker_eb, site, repo, recipe):
    site.script("low")
    site.script("app", "echo ours > said", needs=["low"])
    repo.pull(1, recipe("app", needs=["low"]))
    stoker_eb("--from-pr=1", env=ONLINE)
    assert site.states(site.script("low", "true"), "--dependents") == {"low/1.0": "passed", "app/1.0": "passed"}
    assert said(site) == {"app": "pulled"}
    assert "0 stale" in site.stoker("outdated").stdout


def test_a_commit_builds_its_recipes_with_its_patches_and_leaves_no_token(stoker_eb, site, repo, recipe):
    patch = "--- a/said\n+++ b/said\n@@ -1 +1 @@\n-plain\n+patched\n"
    sums = [site.tarball("low", {"said": "plain\n"}), hashlib.sha256(patch.encode()).hexdigest()]
    low = recipe(
        "low", "$(cat said)", easyblock="Tarball", sources=["low-1.0.tar.gz"], patches=["a b.patch"], checksums=sums
    )
    files = {**recipe("app", "$(env | grep -c a-secret)", needs=["low"]), **low, "test/easyconfigs/t-1.eb": "broken ("}
    files["easybuild/easyconfigs/l/low/a b.patch"] = patch
    done = stoker_eb("--from-commit", repo.commit(files, recipe("other"), ["g/gone/gone-1.eb"]), env=ONLINE)
    assert said(site) == {"app": "0", "low": "patched"}
    assert {headers["Authorization"] for _, headers in repo.api.requests} == {f"Bearer {TOKEN}"}
    assert TOKEN not in done.output
    assert not [file for file in site.root.rglob("*") if file.is_file() and TOKEN.encode() in file.read_bytes()]


def test_a_named_file_is_the_pulled_one_and_a_dependency_the_sites(stoker_eb, site, repo, recipe):
    for name in ("app", "low", "local"):
        site.script(name, "echo own > said")
    repo.pull(7, recipe("app", needs=["low", "new"]) | recipe("low") | recipe("new") | recipe("unnamed"))
    stoker_eb("--from-pr=7", "app-1.0.eb", "local-1.0.eb", env=ONLINE)
    assert said(site) == {"app": "pulled", "low": "own", "new": "pulled", "local": "own"}


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ({"state": "merged"}, "develop"),
        ({"state": "merged", "base": "deleted"}, "develop"),
        ({"checks": "clean"}, "trial"),
        ({"checks": "dirty"}, "head"),
        ({"checks": "unstable"}, "head"),
        ({"state": "closed", "checks": "clean"}, "head"),
    ],
)
def test_the_state_of_a_pull_request_decides_which_files_count(stoker_eb, repo, recipe, how, expected):
    repo.branch(recipe("app", needs=["develop"]) | recipe("develop"))
    trial = recipe("app", needs=["trial"]) | recipe("trial")
    repo.pull(7, recipe("app", versionsuffix="", needs=["head"]), trial=trial, **how)
    stoker_eb.site.script("head")
    assert listed(stoker_eb("--from-pr=7", "-D", env=ONLINE)) == [expected, "app"]
    assert not any(headers["Authorization"] for _, headers in repo.archives.requests)


def test_offline_has_what_was_fetched_and_online_follows_a_push(stoker_eb, repo, recipe):
    repo.pull(7, recipe("old"))
    assert "has not been fetched" in stoker_eb("--from-pr=7", "-D", status=1).stderr
    assert not repo.api.requests
    stoker_eb("--from-pr=7", "-D", env=ONLINE)
    repo.pull(7, recipe("new"))
    repo.api.requests.clear()
    assert listed(stoker_eb("--from-pr=7", "-D")) == ["old"]
    assert not repo.api.requests
    assert listed(stoker_eb("--from-pr=7", "-D", env=ONLINE)) == ["new"]


def test_a_recipe_that_left_the_branch_is_not_taken_from_elsewhere(stoker_eb, site, repo, recipe):
    site.script("gone")
    repo.branch(recipe("app"))
    repo.pull(7, recipe("app") | recipe("gone"), state="merged")
    assert "moved or removed" in stoker_eb("--from-pr=7", "gone-1.0.eb", "-D", env=ONLINE, status=4).stderr
    assert listed(stoker_eb("--from-pr=7", "app-1.0.eb", "-D")) == ["app"]


def test_each_entry_of_an_easystack_has_its_own_change(site, repo, recipe):
    fork = Repo(repo.api, repo.archives, "centre/recipes")
    fork.pull(7, {"two-1.0.eb": "".join(recipe("two", "fork").values())})
    repo.pull(7, recipe("two"))
    site.script("three", "echo own > said")
    commit = repo.commit(recipe("one") | recipe("three"))
    forked = "{from-pr: 7, pr-target-account: centre, pr-target-repo: recipes}"
    entries = [f"one-1.0.eb: {{options: {{from-commit: {commit}}}}}", f"two-1.0: {{options: {forked}}}", "three-1.0"]
    (site.root / "stack.yml").write_text("easyconfigs:\n" + "".join(f"- {entry}\n" for entry in entries))
    site.build("--easystack", site.root / "stack.yml", "--no-offline")
    assert said(site) == {"one": "pulled", "two": "fork", "three": "own"}


def test_fetch_prepares_a_build_without_a_network(site, repo, recipe):
    repo.pull(1, recipe("one") | recipe("both", "first"))
    repo.pull(2, recipe("both", "second"))
    assert site.stoker("fetch", "--from-pr=1,2").returncode == 0
    site.build("--from-pr=1", "--from-pr=2")
    assert said(site) == {"one": "pulled", "both": "second"}


@pytest.mark.parametrize("kind", ["pr", "commit"])
def test_a_pulled_easyblock_goes_to_eb_in_place_of_the_sites(site, repo, kind):
    blocks = Repo(repo.api, repo.archives, "easybuilders/easybuild-easyblocks")
    files = {"easybuild/easyblocks/generic/bundle.py": EASYBLOCK, "test/easyblocks/module.py": "", "setup.py": ""}
    blocks.pull(7, files)
    for name in ("bundle.py", "other.py"):
        (site.root / name).write_text(EASYBLOCK.replace("Bundle", name[:-3].title()))
    (site.root / "eb").write_text("#!/bin/sh\n")
    (site.root / "eb").chmod(0o755)
    words = [f"--include-easyblocks-from-{kind}={7 if kind == 'pr' else blocks.commit(files)}", "--no-offline"]
    env = os.environ | {"PATH": f"{site.root}:{os.environ['PATH']}"}
    done = site.build(site.script("app"), *words, f"--include-easyblocks={site.root}/*.py", "--dry-run", env=env)
    given = re.findall(r"--include-easyblocks=([^\s']+)", done.stdout)[0].split(",")
    assert [path.split("/")[-2:] for path in given] == [[site.root.name, "other.py"], ["generic", "bundle.py"]]
    assert "in place of" in done.stderr


def test_a_push_that_changes_a_recipe_makes_its_install_stale(site, repo, recipe):
    def state():
        return json.loads(site.stoker("plan", "--from-pr=7", "--json").stdout)["steps"][0]["state"]

    repo.pull(7, recipe("app"))
    site.build("--from-pr=7", "--no-offline")
    repo.pull(7, recipe("app") | {"README": "another commit"})
    assert state() == "installed"
    repo.pull(7, recipe("app", "changed"))
    assert state() == "stale"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--from-pr=x"], 2, "numbers of pull requests"),
        (["--from-commit=abc123"], 2, "all 40 characters"),
        (["--from-pr=1", "--pr-target-account=../x"], 2, "expected one name"),
        (["--from-pr=1", f"--from-commit={'a' * 40}"], 1, "does not go with"),
        (["--from-pr=1", "--inject-checksums"], 1, "can't change"),
        (["--from-pr=1"], 4, "no recipe is added or modified"),
        (["--from-pr=2"], 1, "#2 of easybuilders/easybuild-easyconfigs was not found"),
    ],
)
def test_mistakes_are_named(stoker_eb, repo, words, status, message):
    repo.pull(1, {"README": "text"})
    assert message in stoker_eb(*words, env=ONLINE, status=status).stderr


def test_a_command_that_cannot_pull_says_so(site, repo):
    done = site.stoker(
        "pydeps", site.recipes / site.script("app"), "x", "--offline", env=os.environ | {"STOKER_FROM_PR": "7"}
    )
    assert "takes no recipes or easyblocks from a pull request" in done.stderr
