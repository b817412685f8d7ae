import ast

from hypothesis import given
from hypothesis import strategies as st

from stoker.recipe.edit.editing import Editor
from stoker.recipe.edit.lists import add_items, remove_item, written_items

GAPS = st.sampled_from(["", " ", "\n    ", "  # a, ]\n    ", "\n    # b\n\t", "\r\n  "])


@st.composite
def lists(draw):
    items = [f"p{at}" for at in range(draw(st.integers(0, 3)))]
    body = ",".join(draw(GAPS) + repr(item) for item in items) + draw(st.sampled_from(["", ","])) * bool(items)
    return items, f"name = 'x'\npatches = [{body}{draw(GAPS)}]\nlast = 1\n"


def value_in(editor):
    return ast.literal_eval(Editor(editor.result(), "x.eb").assignments("patches")[0].value)


@given(lists(), st.integers(0, 3))
def test_an_item_is_added_where_it_is_wanted(case, at):
    items, text = case
    editor = Editor(text, "x.eb")
    add_items(editor, "patches", ["'new'"], next(iter(written_items(editor, "patches")[at:]), None))
    assert value_in(editor) == [*items[:at], "new", *items[at:]]
    assert editor.result().count("#") == text.count("#")


@given(lists().filter(lambda case: case[0]), st.integers(0, 2))
def test_an_item_is_removed(case, at):
    items, text = case
    editor, at = Editor(text, "x.eb"), at % len(items)
    remove_item(editor, written_items(editor, "patches")[at])
    assert value_in(editor) == items[:at] + items[at + 1 :]
