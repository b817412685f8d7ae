"""The part of GitHub's REST API that serves pull requests and commits, on a server of `servers.py`."""

import hashlib
import io
import json
import tarfile
from urllib.parse import quote

from tests.sources.servers import reply

PAGE = 2


def tarball(files):
    """A value in a list is a link's target."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as tar:
        for path, text in files.items():
            entry, content = tarfile.TarInfo(f"account-repo-123/{path}"), b""
            if isinstance(text, list):
                entry.type, entry.linkname = tarfile.SYMTYPE, text[0]
            else:
                content = text.encode()
                entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return data.getvalue()


class Repo:
    """Archives come from a second server, as they do at GitHub."""

    def __init__(self, api, archives, name="easybuilders/easybuild-easyconfigs"):
        self.api, self.archives, self.path = api, archives, f"/repos/{name}"

    def tree(self, files):
        sha = hashlib.sha1(repr(files).encode()).hexdigest()
        self.archives.answers[f"/{sha}"] = tarball(files)
        self.api.answers[f"{self.path}/tarball/{sha}"] = reply(302, Location=f"{self.archives.url}/{sha}")
        for path, text in files.items():
            self.api.answers[f"{self.path}/contents/{quote(path)}?ref={sha}"] = str(text).encode()
        return sha

    def commit(self, changed, others=None, removed=()):
        sha = self.tree({**changed, **(others or {})})
        self._list(f"{self.path}/commits/{sha}", changed, removed, lambda files: {"sha": sha, "files": files})
        return sha

    def branch(self, files, name="develop"):
        self.api.answers[f"{self.path}/git/ref/heads/{name}"] = _json({"object": {"sha": self.tree(files)}})

    def pull(self, number, changed, *, state="open", checks="unstable", trial=None, base="develop", removed=()):
        self.api.answers[f"{self.path}/pulls/{number}"] = _json(
            {
                "state": "open" if state == "open" else "closed",
                "merged": state == "merged",
                "mergeable": checks != "dirty" if state == "open" and checks != "unknown" else None,
                "mergeable_state": checks,
                "merge_commit_sha": trial and self.tree(trial),
                "head": {"sha": self.tree(changed)},
                "base": {"ref": base, "repo": {"default_branch": "develop"}},
            }
        )
        self._list(f"{self.path}/pulls/{number}/files?per_page=100", changed, removed, list)

    def _list(self, first, changed, removed, wrap):
        files = [
            {"filename": path, "status": "removed" if path in removed else "added"} for path in (*removed, *changed)
        ]
        for start in range(0, len(files) or 1, PAGE):
            here, after = (f"/repositories/1{first}&from={at}" for at in (start, start + PAGE))
            link = f'<{self.api.url}{first}>; rel="first", <{self.api.url}{after}>; rel="next"'
            page = _json(wrap(files[start : start + PAGE]))
            self.api.answers[here if start else first] = reply(200, page, Link=link if files[start + PAGE :] else None)


def _json(value):
    return json.dumps(value).encode()
