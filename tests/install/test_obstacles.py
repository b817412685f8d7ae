from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stoker.install.obstacles import RefusedWrite, refused_write, second_try
from stoker.system.mounts import WriteRules
from stoker.system.namespaces import Isolation


@pytest.fixture(scope="module")
def refused(tmp_path_factory):
    log, rules = tmp_path_factory.mktemp("log") / "log", WriteRules()
    rules.forbid([Path("/usr"), Path("/site")])
    rules.allow([Path("/site/own")])

    def read(text):
        log.write_bytes(b"$ make\n" + text)
        return refused_write(log, 0, rules)

    return read


@pytest.mark.parametrize(
    ("text", "path"),
    [
        (b"/usr/bin/install: cannot create regular file '/site/a/x': Read-only file system", "/site/a/x"),
        (b"/bin/sh: line 1: /site/x: Read-only file system\n", "/site/x"),
        (b"OSError: [Errno 30] Read-only file system: '/site/own/a' -> '/site/b'", "/site/b"),
        (b'Error:\n  file INSTALL cannot copy file "/b/a" to\n  "/site/a": Read-only\n  file system.\n', "/site/a"),
        (b"/usr/bin/mkdir: cannot create directory 'lib': Read-only file system\n", None),
    ],
)
def test_the_path_of_a_refused_write(refused, text, path):
    assert refused(text) == RefusedWrite(path and Path(path))


@pytest.mark.parametrize(
    "text",
    [
        b"errno 30 is Read-only file system",
        b"$ grep 'Read-only file system' /usr/include/errno.h",
        b"rm: cannot remove '/site/own': Read-only file system",
    ],
)
def test_other_mentions_are_no_refusal(refused, text):
    assert refused(text) is None


@given(
    st.lists(st.sampled_from([b"Read-only file system", b"/usr", b"/", b": ", b"\n", b"\0"]) | st.binary(max_size=4))
)
def test_any_log_can_be_read(refused, parts):
    found = refused(b"".join(parts))
    assert found is None or "--allow-write " in found.hint


@pytest.mark.parametrize(
    ("tail", "again"),
    [
        (b"\n$ make\nchgrp: changing group of 'a': Invalid argument", True),
        (b"\n$ pip\n    os.chown(path, -1, group)\nOSError: [Errno 22] Invalid argument: 'a'", True),
        (b"\n$ make\nchgrp: changing group of 'a': Invalid argument\n$ false", False),
        (b"\n$ make\nchown: changing ownership of 'a': Invalid argument\ncp: '/usr/a': Read-only file system", False),
    ],
)
def test_namespaces_are_given_up_only_for_the_failure_that_they_caused(tail, again):
    assert bool(second_try(tail, Path("/site/own"), Isolation(mount=True, user=True), staged=True)) == again
