"""The quick reading of a module file gives what the full scan does, or declines."""

import random

import pytest

from stoker.modules.render import Style, render
from stoker.store.query.mentions.meaning import Meanings
from stoker.store.query.mentions.plain import plain_loads
from stoker.store.query.reliances import needs_of_file
from tests.store.fixtures import install, module_of, spec_of

PIECES = ['"', "]==]", "}", "{", "\n", "..", "/../../a/1", " b/1 ", "--", "#", "\\", ";", "$root", "root", ")", "["]
PIECES += ['\nload("b/1")\n', "\nmodule load b/1\n", '"/a/1"', " .. ", "[[", "\r"]


@pytest.mark.parametrize("style", [Style(), Style(depends_on=False)])
@pytest.mark.parametrize("syntax", ["Lua", "Tcl"])
def test_both_ways_agree_on_files_that_were_edited_at_random(store, syntax, style):
    for name in ("a/1", "b/1"):
        install(store, name)
    text = render(module_of(store, spec_of("app/1", needs=["a/1"]), description="Uses b/1"), syntax, style)
    root, meanings, chance = store.root("app/1"), Meanings(store, ["a/1", "b/1"]), random.Random(3)
    assert plain_loads(text.encode(), syntax == "Lua", root) == ["a/1"]
    file = store.settings.prefix / ("1.lua" if syntax == "Lua" else "1")
    for _ in range(400):
        at = chance.randrange(len(text))
        edited = (text[:at] + chance.choice([*PIECES, store.root("b/1")]) + text[at + chance.randrange(3) :]).encode()
        if plain_loads(edited, syntax == "Lua", root) is not None:
            file.write_bytes(edited)
            quick, full = (needs_of_file(str(file), meanings, root, text=each) for each in (edited, b""))
            assert set(quick) == set(full), edited
