import re
import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from stoker.toolchains.wrappers import shell_pattern

PIECES = ["/", "a", "b", ".", ".*", "\\.", "\\*", " ", "'", ";", "`", "-"]


@settings(max_examples=60, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=4), st.booleans(), st.text("/ab.* '", max_size=5))
def test_the_shell_filters_what_the_expression_matches(pieces, is_anchored, folder):
    expression = "".join(pieces) + "$" * is_anchored
    script = f"case $1 in {shell_pattern(expression)}) exit 0 ;; esac; exit 1"
    assert subprocess.run(["sh", "-c", script, "sh", folder]).returncode == (0 if re.match(expression, folder) else 1)


def test_other_expressions_have_no_pattern():
    assert {shell_pattern(each) for each in ("a+", "/lib(64)?", "a|b", "[ab]", r"\d", "a*", r"a\$")} == {None}
