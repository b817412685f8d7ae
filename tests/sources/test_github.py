import json
import os
import threading
from email.utils import formatdate

import pytest

from stoker.errors import StokerError
from stoker.settings import settings_under
from stoker.sources.github import repository
from stoker.sources.github.changes import FEW, Changes
from stoker.sources.github.rest import RestApi, token_for
from stoker.sources.github.trees import unpacked, write_tree
from stoker.system.http.client import HttpClient
from stoker.system.http.retry import Patience
from tests.sources.github import Repo, tarball
from tests.sources.servers import reply, web_servers


class Clock(threading.Event):
    """Notes the waits, and takes no time."""

    def __init__(self):
        super().__init__()
        self.waits = []

    def wait(self, timeout=None):
        self.waits.append(round(timeout))
        return False


@pytest.fixture
def repo(monkeypatch):
    for name in ("GH_TOKEN", "GITHUB_TOKEN", "GITHUB_API_URL", "STOKER_GITHUB_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    with web_servers() as start:
        yield Repo(start(), start())


@pytest.fixture
def changes(repo, tmp_path):
    return lambda: Changes(settings_under(tmp_path, github_api=repo.api.url), "easybuild-easyconfigs", print)


def ask(repo, *answers, clock=None):
    repo.api.answers["/x"] = list(answers)
    api = RestApi(repo.api.url, HttpClient(Patience(first_delay=0), clock or Clock(), keep_alive=False), print)
    return list(api.pages("/x", int))


def spent(seconds):
    """From a server whose clock is far from ours."""

    def answer(request):
        request.date_time_string = lambda: formatdate(1000, usegmt=True)
        reply(403, X_RateLimit_Remaining=0, X_RateLimit_Reset=1000 + seconds)(request)

    return answer


@pytest.mark.parametrize(
    ("limits", "waits"),
    [
        ([reply(403, Retry_After=30)], [30]),
        ([reply(429, Retry_After=30)], [30]),
        ([spent(45)], [45]),
        ([reply(403, b'{"message": "You have exceeded a secondary rate limit"}'), reply(429)], [60, 120]),
    ],
)
def test_a_rate_limit_is_waited_out(repo, limits, waits):
    clock = Clock()
    assert ask(repo, *limits, b"1", clock=clock) == [1]
    assert clock.waits == waits


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (spent(3000), "(?s)rate limit.*wait 3000 s.*STOKER_GITHUB_TOKEN"),
        (reply(403, b"forbidden"), "HTTP 403"),
        (reply(401), "HTTP 401"),
        (b"<html>", "does not answer as GitHub does"),
    ],
)
def test_what_waiting_does_not_mend_is_asked_once(repo, answer, message):
    with pytest.raises(StokerError, match=message):
        ask(repo, answer)
    assert len(repo.api.requests) == 1


def test_the_token_beats_netrc_and_stays_with_its_server(repo, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login a password b")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("STOKER_GITHUB_TOKEN", "secret\n")
    repo.archives.answers["/y"] = b"2"
    assert ask(repo, reply(301, Location="/x"), reply(302, Location=f"{repo.archives.url}/y")) == [2]
    with pytest.raises(StokerError, match="lies outside"):
        ask(repo, reply(200, b"1", Link=f'<{repo.archives.url}/y>; rel="next"'))
    assert [headers["Authorization"] for _, headers in repo.api.requests] == ["Bearer secret"] * 3
    assert [headers["Authorization"] for _, headers in repo.archives.requests] == [None]


def test_the_usual_variables_serve_only_their_own_server(repo, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "secret")
    assert token_for(repo.api.url) == ("", "")
    monkeypatch.setenv("GITHUB_API_URL", repo.api.url)
    assert token_for(repo.api.url) == ("GITHUB_TOKEN", "secret")
    monkeypatch.setenv("GH_TOKEN", "two\nlines")
    with pytest.raises(StokerError, match=r"^\$GH_TOKEN is no token"):
        token_for(repo.api.url)


@pytest.mark.parametrize("count", [FEW, FEW + 1])
def test_a_commit_gives_the_files_that_it_touches_and_is_asked_for_once(repo, changes, count):
    files = {f"a/{number}#é.eb": str(number) for number in range(count)}
    commit = repo.commit(files, {"untouched": ""})
    top = changes().of_commit(commit).top
    assert {str(file.relative_to(top)): file.read_text() for file in top.rglob("*") if file.is_file()} == files
    assert len(repo.archives.requests) == (count > FEW)
    repo.api.requests.clear()
    assert changes().of_commit(commit).top == top
    assert not repo.api.requests


def test_merged_pull_requests_share_their_branch_and_follow_it(repo, changes):
    repo.branch({"a": "old", "b": ""})
    repo.pull(1, {"a": ""}, state="merged")
    repo.pull(2, {"b": ""}, state="merged")
    assert changes().of_pull_request(1).top == changes().of_pull_request(2).top
    assert len(repo.archives.requests) == 1
    repo.branch({"a": "new", "b": ""})
    repo.api.requests.clear()
    run = changes()
    assert [run.of_pull_request(number).files[0].read_text() for number in (1, 2)] == ["new", ""]
    assert len(repo.api.requests) == 2


def test_only_what_was_left_long_ago_is_cleared_up(repo, changes):
    tops = [changes().of_commit(repo.commit({"b": ""})).top]
    for text in "123":
        for top in tops:
            os.utime(top, (0, 0))
        repo.pull(1, {"a": text})
        tops.append(changes().of_pull_request(1).top)
    assert [top.is_dir() for top in tops] == [True, False, True, True]


def test_it_waits_until_github_has_tried_the_merge(repo, changes, monkeypatch):
    monkeypatch.setattr(repository, "_PAUSES", (0,))
    repo.pull(1, {"a": "head"}, checks="unknown")
    with pytest.raises(StokerError, match="not yet worked out"):
        changes().of_pull_request(1)
    path = f"{repo.path}/pulls/1"
    pending = repo.api.answers[path]
    repo.pull(1, {"a": "head"}, checks="clean", trial={"a": "merged"})
    repo.api.answers[path] = [pending, repo.api.answers[path]]
    assert changes().of_pull_request(1).files[0].read_text() == "merged"


def test_a_broken_fetch_or_a_damaged_note_is_made_good(repo, changes, tmp_path):
    commit = repo.commit({"a": "1", "b": "2"})
    path = f"{repo.path}/contents/b?ref={commit}"
    repo.api.answers[path] = [reply(403), b"2"]
    with pytest.raises(StokerError, match=f"commit {commit} of .*HTTP 403"):
        changes().of_commit(commit)
    assert not [file for file in tmp_path.rglob("*") if file.is_file()]
    changes().of_commit(commit)
    next(tmp_path.rglob("*.json")).write_text("{")
    assert [file.read_text() for file in changes().of_commit(commit).files] == ["1", "2"]


@pytest.mark.parametrize(("names", "message"), [(["../x"], "outside"), (["x"] * 3000, "lists only 3,000")])
def test_a_list_that_cannot_be_trusted_is_refused(repo, changes, names, message):
    files = [{"filename": name, "status": "added"} for name in names]
    repo.api.answers[f"{repo.path}/commits/{'a' * 40}"] = json.dumps({"files": files}).encode()
    with pytest.raises(StokerError, match=message):
        changes().of_commit("a" * 40)


def test_an_archive_writes_nothing_outside_and_links_to_nothing_outside(tmp_path):
    (tmp_path / "private").write_text("")
    links = {"d/chain": ["near"], "d/near": ["../a"], "up": ["../private"], "far": [str(tmp_path / "private")]}
    write_tree(tmp_path / "tree", unpacked(tarball({**links, "a": "text"})))
    files = {file.name: file.read_text() for file in (tmp_path / "tree").rglob("*") if file.is_file()}
    assert files == dict.fromkeys(["a", "near", "chain"], "text")
    whole = tarball({"a": "text"})
    for bad in (tarball({"../x": ""}), b"<html>", *(whole[:cut] for cut in range(len(whole)))):
        with pytest.raises(StokerError):
            write_tree(tmp_path / "bad", unpacked(bad))
    assert sorted(file.name for file in tmp_path.iterdir()) == ["private", "tree"]
