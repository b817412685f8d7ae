"""However a log is stored, and however large or broken it is."""

import bz2
import gzip
import lzma
import tracemalloc

import pytest
import zstandard
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stoker.diagnose.explain import explain_log
from stoker.diagnose.rulebook import built_in_rules
from stoker.diagnose.text import Stretch
from stoker.errors import InputError
from stoker.report.findings import render_text
from stoker.report.markdown import render_markdown
from stoker.system import logs

CAUSE = "a.c:1:10: fatal error: zlib.h: No such file or directory\n"
LOG = f"gcc -c \u00e9.c\n{CAUSE}make: *** [a.o] Error 1\n"
FORMS = {
    "gz": gzip.compress(LOG.encode()),
    "bz2": bz2.compress(LOG.encode()),
    "xz": lzma.compress(LOG.encode()),
    "zst": zstandard.compress(LOG[:20].encode()) + zstandard.compress(LOG[20:].encode()),
    "utf-16": LOG.encode("utf-16"),
    "utf-16-be": LOG.encode("utf-16-be"),
    "utf-16 in gz": gzip.compress(LOG.encode("utf-16-le")),
    "bom": LOG.encode("utf-8-sig"),
    "latin-1": LOG.encode("latin-1"),
    "crlf": LOG.replace("\n", "\r\n").encode(),
    "progress": LOG.replace("a.c:1", "10%\r50%\ra.c:1").encode(),
    "binary": bytes(range(11, 256)) + b"\0" * 9 + LOG.encode(),
    "cut": LOG.encode()[:-12],
}
PIECES = [pattern.example.encode() for pattern in built_in_rules().patterns()] + [b"\r$ make", b"\x1b[31m", b"\r"]
LOGS = st.lists(st.sampled_from(PIECES) | st.binary(max_size=20), max_size=25).map(
    lambda lines: b"\n".join([b"", *lines])
)
reuses_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.mark.parametrize("form", FORMS)
def test_the_form_does_not_change_the_answer(explain, form):
    finding = explain(FORMS[form]).findings[0]
    assert (finding.subject, finding.lines[0], finding.evidence[0].text) == ("zlib.h", 2, CAUSE.strip())


def test_an_empty_log(explain):
    found = explain(b"")
    assert (found.findings, found.notes) == ((), ("the log is empty",))


def test_a_compressed_log_that_is_cut_off_is_read_as_far_as_it_goes(explain):
    found = explain(gzip.compress((LOG + "".join(f"line {n}\n" for n in range(9999))).encode())[:5000])
    assert found.findings[0].subject == "zlib.h"
    assert "cut off" in found.notes[0]


@pytest.mark.parametrize(("content", "message"), [(b"\x1f\x8bnonsense", "cannot decompress"), (b"PK\3\4", "zip")])
def test_what_is_no_log_is_refused(explain, content, message):
    with pytest.raises(InputError, match=message):
        explain(content)


@pytest.mark.parametrize(
    "filler", [b"error ", b"gcc -c a.c\n", b"a.c:1:1: warning: odd [-Wodd]\n" + b" " * 99 + b"\n"], ids=repr
)
@pytest.mark.thorough
def test_memory_does_not_grow_with_the_log(tmp_path, monkeypatch, filler):
    monkeypatch.setattr(logs, "BLOCK_SIZE", 1 << 16)
    explain_log("/dev/null")
    content = filler * (6_000_000 // len(filler)) + b"\n"
    (tmp_path / "log").write_bytes(content + LOG.encode())
    tracemalloc.start()
    finding = explain_log(tmp_path / "log").findings[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (finding.subject, finding.lines[0]) == ("zlib.h", content.count(b"\n") + 2)
    assert peak < 3_000_000


def test_a_flood_of_errors_keeps_its_first_and_says_that_it_was_thinned(explain):
    found = explain("".join(f"a.c:(.text): undefined reference to `f{n}'\n" for n in range(80_000)))
    assert found.findings[0].subject == "f0"
    assert "skipped" in found.notes[0]


@settings(reuses_folder, max_examples=60)
@given(LOGS)
def test_any_log_gets_an_answer_that_points_into_it(explain, content):
    found = explain(content, failed=True)
    assert found.findings
    assert all(1 <= number <= content.count(b"\n") + 1 for finding in found.findings for number in finding.lines)
    assert "\x1b" not in render_text(found) + render_markdown(found, {})


@settings(reuses_folder, max_examples=40)
@given(LOGS)
def test_the_size_of_blocks_does_not_change_the_best_rule(explain, monkeypatch, content):
    content = content.replace(b"\n", b"\n" + b"." * 600 + b"\n")
    answers = []
    for size in (1 << 20, 6000):
        monkeypatch.setattr(logs, "BLOCK_SIZE", size)
        found = explain(content, failed=True)
        answers.append((found.warnings, [(f.rule, f.lines[0]) for f in found.findings[:1] if f.rule]))
    assert answers[0] == answers[1]


@given(st.integers(0, 9), st.integers(0, 14), st.integers(0, 14))
def test_a_part_of_a_stretch(count, first, last):
    stretch = Stretch(3, b"".join(b"%d\n" % number for number in range(3, 3 + count)))
    part = stretch.between(first, last)
    expected = [number for number in range(3, 3 + count) if first <= number <= last]
    assert [(line.number, int(line.text)) for line in part.lines() if line.text] == [(n, n) for n in expected]


@pytest.mark.parametrize("padding", range(0, 200, 20))
def test_secrets_reach_no_explanation(explain, monkeypatch, padding):
    monkeypatch.setenv("API_TOKEN", "hunter2" * 5)
    found = explain(f"ERROR: {'x' * padding} {'hunter2' * 5} for https://me:hunter2x@mirror.example/\n", failed=True)
    assert "hunter2" not in repr(found) and "[removed]" in found.findings[0].evidence[0].text
