import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stoker.ci import patterns


@pytest.mark.parametrize("pattern", ["t/*.{sh,py}", "{a,b/{c,d}}/{x,y}", "a{,.in}", "{{name}}/{a,b}", "{a,b", "a{b}c"])
def test_braces_mean_what_they_mean_to_bash(pattern):
    words = subprocess.run(["bash", "-fc", f"echo {pattern}"], capture_output=True, text=True).stdout.split()
    assert sorted(patterns.alternatives(patterns.normalised(pattern))) == sorted(words)


@given(st.text("a{},*?[]", min_size=1, max_size=8), st.text("a{},*?[]", min_size=1, max_size=8))
def test_an_escaped_path_matches_itself_alone(path, other):
    pattern = patterns.normalised(f"{{{patterns.escaped(path)},z}}")
    assert patterns.FileSet(sorted({path, other})).matching([pattern]) == {path}
    assert patterns.matches([pattern], other) == (other == path)


@given(st.text("a/{},*[]!.", max_size=12))
def test_any_text_is_a_pattern_or_is_refused(text):
    try:
        pattern = patterns.normalised(text)
    except ValueError:
        return
    assert not any(plain.startswith("/") or ".." in plain.split("/") for plain in patterns.alternatives(pattern))
