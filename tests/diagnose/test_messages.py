from pathlib import Path

import pytest

CASES = [case.split("\n", 1) for case in Path(__file__).with_name("messages.txt").read_text().split("\n@@ ")[1:]]
NOISE = """-- Could NOT find Doxygen (missing: DOXYGEN_EXECUTABLE)
WARNING: Download from mirror failed, trying the next URL
make[2]: [Makefile:88: docs] Error 1 (ignored)
gcc -O2 -Werror=format-security -c src/error.c
"""
FRAMES = (
    "+ make\n{}\nmake: *** [Makefile:9: all] Error 2\n+ exit 1\n",
    '== 2025-01-01 10:00:00,001 a.py:1 ERROR EasyBuild crashed: cmd "make" exited with exit code 2:\n{}\n',
)


@pytest.mark.parametrize(("label", "message"), CASES, ids=[label for label, _ in CASES])
@pytest.mark.thorough
def test_the_kind_is_found_among_noise(explain, label, message):
    kind, _, subject = label.partition(" ")
    for frame in FRAMES:
        finding = explain(frame.format(NOISE + message).encode()).findings[0]
        assert finding.kind == kind
        assert subject in finding.subject
        assert finding.evidence[0].text in message


@pytest.mark.parametrize("width", range(20, 70, 7))
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_lines_that_spack_wrapped_are_read_whole(explain, width, ending):
    quoted = ["gcc -c " + "-I/apps/include " * 9, "/stage/src/a.c:1:10: fatal error: zlib.h: No such file or directory"]
    log = ["==> Error: ProcessError: Command exited with status 2:", "1 error found in build log:"]
    for head, text in zip(("     99     ", "  >> 100    "), quoted, strict=True):
        number = len(log) + 1
        log += [(" " * 12 if start else head) + text[start : start + width] for start in range(0, len(text), width)]
    finding = explain(ending.join([*log, "     101    compilation terminated.", ""]).encode()).findings[0]
    assert (finding.subject, finding.lines[0], finding.evidence[0].text) == ("zlib.h", number, quoted[1])


def test_a_rules_string_is_found_in_gccs_utf8_quotes(explain):
    finding = explain("a.c:5:3: error: \u2018gets\u2019 undeclared here (not in a function)\n").findings[0]
    assert (finding.kind, finding.subject) == ("toolchain-too-new", "gets")
