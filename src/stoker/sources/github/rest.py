"""Ask GitHub's REST API, with its token, its paging and its rate limits."""

import os
import re
import time
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TypeVar

import httpx
import msgspec

from stoker.errors import InputError, StokerError
from stoker.settings import PUBLIC_GITHUB_API
from stoker.system.http.client import HttpClient, Page
from stoker.system.http.retry import TransferError, TransientError, seconds_to_wait

Shape = TypeVar("Shape")

TOKEN = "STOKER_GITHUB_TOKEN"
JSON = "application/vnd.github+json"
MAX_PAGES = 200
_LEAST_PAUSE = 60.0  # after a secondary limit that names no time


class NotOnGitHubError(InputError):
    """GitHub says the same of what does not exist and of what the token may not see."""


def token_for(api: str) -> tuple[str, str]:
    """The variable that holds it, and the token. The usual variables belong to one server, and go to no other."""
    theirs = (os.environ.get("GITHUB_API_URL") or PUBLIC_GITHUB_API).rstrip("/")
    for variable in (TOKEN, *(("GH_TOKEN", "GITHUB_TOKEN") if api == theirs else ())):
        if token := os.environ.get(variable, "").strip():
            if not re.fullmatch(r"[!-~]+", token):
                raise InputError(f"${variable} is no token: it has a space, or a character that is not ASCII")
            return variable, token
    return "", ""


class RestApi:
    """Asks one thing at a time, as GitHub wants."""

    def __init__(self, address: str, client: HttpClient, say: Callable[[str], None]) -> None:
        self._address = address
        self._client = client
        self._say = say
        self._variable, self._token = token_for(address)
        self._pause = _LEAST_PAUSE
        if self._token and not re.match(r"https://|http://(localhost|127\.[0-9.]+|\[::1\])(:[0-9]+)?(/|$)", address):
            raise InputError(f"${self._variable} would travel to {address} unencrypted", hint="use https")

    def data(self, path: str, accept: str) -> bytes:
        return self._get(self._address + path, accept).body

    def one(self, path: str, shape: type[Shape]) -> Shape:
        return next(self.pages(path, shape))

    def pages(self, path: str, shape: type[Shape]) -> Iterator[Shape]:
        url = self._address + path
        for _ in range(MAX_PAGES):
            page = self._get(url, JSON)
            try:
                yield msgspec.json.decode(page.body, type=shape)
            except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
                raise StokerError(f"{url} does not answer as GitHub does: {error}", hint="see --github-api") from None
            if page.next_url is None:
                return
            if not page.next_url.lower().startswith(self._address.lower() + "/"):
                raise StokerError(f"the next page of {url} lies outside {self._address}", hint="see --github-api")
            url = page.next_url
        raise StokerError(f"{self._address}{path} has more than {MAX_PAGES} pages")

    def _get(self, url: str, accept: str) -> Page:
        headers = {"Accept": accept, "X-GitHub-Api-Version": "2022-11-28"}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        self._pause = _LEAST_PAUSE
        try:
            return self._client.ask(url, headers, on_failure=self._judge)
        except TransferError as error:
            cause = f"{url}: {error}".replace(self._token, "[removed]") if self._token else f"{url}: {error}"
            if error.status in (404, 422):
                hint = "see --pr-target-account and --pr-target-repo; a private repository needs a token"
                raise NotOnGitHubError(cause, hint=hint) from None
            raise StokerError(cause, hint=self._advice(error.status)) from None

    def _advice(self, status: int | None) -> str:
        if status == 401 and self._token:
            return f"the token in ${self._variable} is wrong, or has expired"
        if status in (401, 403, 429) and not self._token:
            return f"GitHub allows more with a token: put one in ${TOKEN}"
        return "--offline or STOKER_OFFLINE=1 uses what was fetched before"

    def _judge(self, response: httpx.Response) -> None:
        status = response.status_code
        if status == 401:
            raise TransferError("HTTP 401 Unauthorized", status=status)
        if status in (403, 429) and (wait := self._wait_for(response)) is not None:
            if wait <= self._client.patience.longest_delay:
                self._say(f"GitHub's rate limit is reached, and it asks to wait {wait:.0f} s")
            raise TransientError("GitHub's rate limit is reached", status=status, wait=wait)

    def _wait_for(self, response: httpx.Response) -> float | None:
        """None for a refusal that is no rate limit."""
        headers, waits = response.headers, []
        if "Retry-After" in headers:
            waits.append(seconds_to_wait(headers["Retry-After"]))
        reset = headers.get("X-RateLimit-Reset", "")
        if headers.get("X-RateLimit-Remaining") == "0" and re.fullmatch("[0-9]{1,12}", reset):
            now = time.time() + seconds_to_wait(headers.get("Date", ""))  # by the server's clock
            waits.append(int(reset) - now)
        if waits:
            return max(0.0, *waits)
        if response.status_code == 429 or b"rate limit" in b"".join(islice(response.iter_bytes(), 4)).lower():
            self._pause *= 2
            return self._pause / 2
        return None
