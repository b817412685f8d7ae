"""What pip can install this very stoker from, on a runner."""

import json
import re
import subprocess
from importlib import metadata
from urllib.parse import unquote, urlsplit

from stoker.system.secrets import public_url


def own_requirement() -> str | None:
    """None if it came from a package index, or from a place that no runner can reach."""
    try:
        origin = json.loads(metadata.distribution("stoker").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        return None
    return requirement_of(origin.get("url", ""), origin.get("vcs_info", {}).get("commit_id"))


def requirement_of(url: str, commit: str | None) -> str | None:
    """For what pip installed from `url`: an archive, a commit of a repository, or a clone on this machine."""
    if url.startswith("file://"):
        clone = unquote(urlsplit(url).path)
        is_top = _git(clone, "rev-parse", "--git-dir") == ".git"
        url, commit = _git(clone, "remote", "get-url", "origin") if is_top else "", _git(clone, "rev-parse", "HEAD")
    url = re.sub(r"^(?:ssh://)?git@([^:/]+)[:/]", r"https://\1/", url)  # a fork's runner has no key
    if not url.startswith("https://"):
        return None
    return f"git+{public_url(url)}@{commit}" if commit else public_url(url)


def _git(folder: str, *words: str) -> str:
    try:
        return subprocess.run(["git", "-C", folder, *words], capture_output=True, text=True).stdout.strip()
    except OSError:
        return ""
