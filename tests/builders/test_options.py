"""Options as mappings: how each build system gets them, and that the recipe's go first."""

import shlex
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stoker.builders import (
    CMAKE,
    CONFIGURE,
    MAKE,
    MESON,
    Expanded,
    Loaded,
    StokerError,
    at_least,
    leading,
    switch_in,
    variable_in,
)

quick = settings(max_examples=50, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("syntax", "words"),
    [
        (CONFIGURE, "ON=yes OFF=no ROOT='/a b' COUNT=0 EMPTY='' ITEMS='a b'"),
        (MAKE, "ON=1 OFF=0 ROOT='/a b' COUNT=0 EMPTY='' ITEMS='a b'"),
        (CMAKE, "-DON=ON -DOFF=OFF -DROOT='/a b' -DCOUNT=0 -DEMPTY='' -DITEMS='a;b'"),
        (MESON, "-DON=true -DOFF=false -DROOT='/a b' -DCOUNT=0 -DEMPTY='' -DITEMS=a,b"),
    ],
)
def test_variables(syntax, words):
    options = {
        "ON": True,
        "OFF": False,
        "NONE": None,
        "ROOT": Path("/a b"),
        "COUNT": 0,
        "EMPTY": "",
        "ITEMS": ["a", "b"],
    }
    assert " ".join(syntax.format(options)) == words


def test_switches():
    options = {"--enable-a": True, "--enable-b": False, "--with-c": False, "--with-d": "/d", "--e": False, "--f": True}
    assert CONFIGURE.format(options) == ["--enable-a", "--disable-b", "--without-c", "--with-d=/d", "--f"]


@pytest.mark.parametrize(
    ("syntax", "name", "settled_by", "not_by"),
    [
        (CONFIGURE, "--enable-gold", ["--disable-gold", "--enable-gold=no"], ["--enable-gold-x", "--with-gold"]),
        (CONFIGURE, "--with-system-z", ["--without-system_z", "'--with-system-z'"], ["A='b --with-system-z'"]),
        (CONFIGURE, "--docs", ["--no-docs", "--docs dir"], ["--docs-dir=a"]),
        (MAKE, "CC", ["all CC=icc", 'CC="$CC -m64"', "CC+=-m64", "CC:=icc", "CC="], ["MPICC=a", "A='b CC=c'"]),
        (CMAKE, "A:PATH", ["-DA=1", "-DA:BOOL=ON", "-D A=1", '"-DA=b c"', "-UA"], ["-DA_B=1", "-DFLAGS='-g -DA=1'"]),
        (MESON, "libdir", ["-Dlibdir=a", "--libdir=a", "--libdir a", "-D libdir=a"], ["-Dsub:libdir=a"]),
        (MESON, "--buildtype", ["-Dbuildtype=debug"], ["-Dbuild=1"]),
        (MESON, "default_library", ["--default-library=both"], ["-Ddefault=1"]),
    ],
)
def test_the_recipe_has_the_last_word(syntax, name, settled_by, not_by):
    assert [text for text in settled_by + not_by if syntax.format({name: "ours"}, text)] == not_by


def test_a_list_of_words_stays_as_it_is():
    assert MAKE.format(["CC=$CC", "all"], "CC=icc all") == ["CC=$CC", "all"]


def test_the_shell_expands_only_what_is_meant_for_it():
    words = MAKE.format({"A": Expanded('$X "b"'), "B": "$X `id`; 'c'"})
    done = subprocess.run(["bash", "-c", f"X=x; printf '%s\\n' {' '.join(words)}"], capture_output=True, text=True)
    assert done.stdout.splitlines() == ['A=x "b"', "B=$X `id`; 'c'"]


def test_a_value_that_has_no_text_is_refused():
    with pytest.raises(StokerError, match="can't be the value"):
        CMAKE.format({"A": object()})


@quick
@given(st.sampled_from([CONFIGURE, MAKE, CMAKE, MESON]), st.text())
def test_any_text_stays_one_word_and_is_read_back(syntax, value):
    (word,) = syntax.format({"NAME": value})
    assert shlex.split(word) == [f"{syntax.prefix}NAME={value}"]
    assert variable_in(word, "NAME", syntax) == value
    assert syntax.format({"NAME": "other"}, word) == []


@quick
@given(st.text("-DU:=+ '\"\\ab_"))
def test_no_text_of_a_recipe_hides_an_option_that_it_does_not_name(text):
    assert CMAKE.format({"NAME": True}, text) == ["-DNAME=ON"]
    assert switch_in(text, "name") is None


def test_versions_are_in_the_one_order():
    assert [at_least(version, "2.0") for version in ("1.10", "2.0rc1", "2.0", "v2.0", "2.0.1", "10")] == [
        *(False, False),
        *(True, True, True, True),
    ]
    assert (leading("3.11.2", 2), leading("1.1.1w", 3)) == ("3.11", "1.1.1")


@pytest.mark.parametrize(
    ("before", "ours", "seen"),
    [
        ("CC=icc ", "gcc", "icc"),
        ('cd . && A=1 CC="$X -m64" ', "gcc", "x -m64"),
        ("export A='b c' CC=$(echo i cc) && ", "gcc", "i cc"),
        ("env CC='a;b' ", Expanded("$CC -g"), "a;b"),
        ("export CC=icc; ", Expanded("$CC -g"), "icc -g"),
        ("CC=icc true && ", "gcc", "gcc"),
        ("MPICC=a A='b CC=c' ", "gcc", "gcc"),
    ],
)
def test_a_variable_that_the_recipe_hands_to_the_command_keeps_its_value(before, ours, seen):
    command = f"X=x; {before} printf %s {' '.join(MAKE.format({'CC': ours}, '', before))}"
    assert subprocess.run(["bash", "-c", command], capture_output=True, text=True).stdout == f"CC={seen}"


def test_other_kinds_of_value():
    zlib = Loaded("zlib", "1", Path("/z lib"), "zlib/1")
    options = {"-DA": False, "B": 1.5, "C": [zlib, None, True], "D": [Expanded("$D"), '$"']}
    assert CMAKE.format(options) == ["-DA=OFF", "-DB=1.5", "-DC='/z lib;ON'", r'-DD="$D;\$\""']
