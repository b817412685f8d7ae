"""A site's hooks and easyblocks count for the packages that they can change."""

import ast
from itertools import count
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stoker.plan.hooks import sliced
from stoker.plan.ingredients import is_certain
from stoker.plan.model import Support

FOR_ONE = {
    "a branch": "def parse_hook(ec):\n    if ec.name == 'app':\n        ec['x'] = VALUE",
    "an elif": "def parse_hook(ec):\n    if ec['name'] in ('a', 'b'): pass\n    elif ec.name == 'app': f(VALUE)",
    "an early return": "def pre_build_hook(self):\n    if self.name != 'app':\n        return\n    f(VALUE)",
    "an and": "def parse_hook(ec):\n    if ec.version == '1' and ec.name in ['app']:\n        f(VALUE)",
    "a start": "def parse_hook(ec):\n    if ec.name.startswith('ap'):\n        f(VALUE)",
    "lower case": "def parse_hook(ec):\n    if ec.name.lower() == 'app':\n        f(VALUE)",
    "a helper": "import os\nX = VALUE\ndef fix(): f(os, X)\ndef parse_hook(ec):\n    if ec.name == 'app': fix()",
    "a table": "def fix(): f(VALUE)\nT = {'app': fix}\ndef parse_hook(ec):\n    if ec.name in T: T[ec.name]()",
}
FOR_ALL = {
    "no branch": "def parse_hook(ec):\n    ec['x'] = VALUE",
    "an else": "def parse_hook(ec):\n    if ec.name == 'other': pass\n    else: f(VALUE)",
    "another name": "def parse_hook(ec):\n    for dep in ec:\n        if dep.name == 'app': f(VALUE)",
    "a rebound name": "def parse_hook(ec):\n    ec = ec.toolchain\n    if ec.name == 'app': f(VALUE)",
    "a call first": "def parse_hook(ec):\n    if f(VALUE) and ec.name == 'app': pass",
    "a table that grows": "T = ['app']\nT.append('lib')\ndef parse_hook(ec):\n    if ec.name in T: f(VALUE)",
    "a look-up by name": "def fix_lib(): f(VALUE)\ndef parse_hook(ec):\n    globals()['fix_' + ec.name]()",
    "an or": "def parse_hook(ec):\n    if (ec.name == 'other' and f()) or ec.version: f(VALUE)",
    "a table's rows": "T = {'app': VALUE}\ndef parse_hook(ec): f(T.get(ec.name), T.values())",
    "a called hook": "def a_hook(ec):\n    if ec.name == 'GCC': f(VALUE)\ndef parse_hook(ec): a_hook(ec.toolchain)",
    "an alias": "def fix(ec): f(VALUE)\nparse_hook = fix",
    "code at the top": "import os\nos.environ['X'] = VALUE",
    "what can't be parsed": "print VALUE",
}


@pytest.fixture
def keys_with(shelf):
    """Writes a site's files into a new folder, and gives the keys of app and lib."""
    recipes, numbers = [shelf.add("app"), shelf.add("lib", easyblock="CMakeMake")], count()
    shelf.support = Support("eb")

    def keys(hooks=None, **files):
        folder = shelf.root / f"site{next(numbers)}"
        folder.mkdir()
        for name, text in {"hooks": hooks or "", **files}.items():
            (folder / (name if "." in name else f"{name}.py")).write_text(text)
        choices = {"hooks": folder / "hooks.py"} if hooks else {"include_easyblocks": (f"{folder}/*.py",)}
        return [spec.key for spec in shelf.plan(*recipes, **choices).steps]

    return keys


def differing(one, other):
    return [name for name, old, new in zip(("app", "lib"), one, other, strict=True) if old != new]


@pytest.mark.parametrize("form", FOR_ONE)
def test_an_edit_for_one_package_leaves_the_others_as_without_hooks(keys_with, form):
    one, two = (keys_with(FOR_ONE[form].replace("VALUE", value)) for value in ("'1'", "'2'"))
    assert differing(one, two) == differing(one, keys_with()) == ["app"]


@pytest.mark.parametrize("form", FOR_ALL)
def test_an_edit_that_may_reach_any_package_changes_all_keys(keys_with, form):
    assert differing(*(keys_with(FOR_ALL[form].replace("VALUE", value)) for value in ("'1'", "'2'"))) == ["app", "lib"]


def test_a_row_of_a_table_counts_for_its_package(keys_with):
    text = "T = {'app': VALUE, 'lib': 0}\ndef parse_hook(ec): f(T.get(ec.name))"
    assert differing(*(keys_with(text.replace("VALUE", value)) for value in "12")) == ["app"]


def test_comments_layout_and_the_place_of_the_file_do_not_count(keys_with):
    tidy = '"""Hooks."""\n\n\ndef parse_hook(ec):\n    """Sets x."""\n    ec["x"] = (1)  # why\n'
    assert keys_with(tidy) == keys_with("def parse_hook(ec):\r\n\tec['x']=1")


@pytest.mark.parametrize(
    ("hooks", "file"),
    [
        ("import helper", "helper"),
        ("from first import parse_hook", "helper"),
        ("def parse_hook(ec): load('table.json')", "table.json"),
        ("F = join(dirname(__file__), 'flags.txt')\ndef parse_hook(ec): open(F).read()", "flags.txt"),
        ("def parse_hook(ec): (HERE / 'footer.tcl').read_text()", "footer.tcl"),
    ],
)
def test_the_modules_and_tables_that_hooks_use_count(keys_with, hooks, file):
    one, two = (keys_with(hooks, first="import helper", **{file: text}) for text in ("[1]", "[2]"))
    assert differing(one, two) == ["app", "lib"]


def test_a_log_that_hooks_write_does_not_count(keys_with):
    one, two = (keys_with("def parse_hook(ec): open('ran.txt', 'a')", **{"ran.txt": text}) for text in "12")
    assert differing(one, two) == []


def test_hooks_for_an_extension_count_for_its_bundle(shelf):
    shelf.support = Support("eb")
    bundle = shelf.add("bundle", exts_defaultclass="Binary", exts_list=["app"])
    (shelf.root / "hooks.py").write_text(FOR_ONE["a branch"])
    assert shelf.plan(bundle, hooks=shelf.root / "hooks.py").steps[0].key != shelf.plan(bundle).steps[0].key


@pytest.mark.parametrize(
    ("files", "reached"),
    [
        ({"app": "class EB_app(Bundle): x = VALUE"}, ["app"]),
        ({"configuremake": "class ConfigureMake(EasyBlock): x = VALUE"}, ["lib"]),
        ({"other": "class EB_other(Bundle): x = VALUE", "app": "class EB_app(Bundle): pass"}, []),
        ({"app": "class EB_app(MakeCp): pass", "base": "class ConfigureMake(EasyBlock): x = VALUE"}, ["app", "lib"]),
        ({"app": "from easybuild.easyblocks.util import x\nclass EB_app(Bundle): pass", "util": "x = VALUE"}, ["app"]),
    ],
)
def test_an_easyblock_counts_for_the_packages_that_use_it(keys_with, files, reached):
    one, two = (keys_with(**{name: text.replace("VALUE", value) for name, text in files.items()}) for value in "12")
    assert differing(one, two) == reached


def test_hooks_that_cant_be_read_leave_the_key_uncertain(shelf):
    shelf.support = Support("eb")
    assert not is_certain(shelf.plan(shelf.add("app"), hooks=shelf.root / "absent.py").steps[0].ingredients)


def test_an_edit_makes_stale_what_it_changes_and_leaving_the_hooks_out_makes_nothing_stale(shelf):
    shelf.support = Support("eb")
    shelf.add("lib")
    app = shelf.add("app", needs=["lib"])
    for value in "12":
        (shelf.root / f"{value}.py").write_text("def end_hook(): f()\n" + FOR_ONE["a branch"].replace("VALUE", value))
    shelf.build(app, hooks=shelf.root / "1.py")
    assert shelf.build(app, refresh=True) == []
    changes = [spec.changes for spec in shelf.plan(app, hooks=shelf.root / "2.py").steps]
    assert changes == [(), ("the code of the site's hooks changed",)]


CONDITIONS = st.recursive(
    st.sampled_from(
        [
            "ec.name == 'a'",
            "ec.name != 'b'",
            "ec.name in T",
            "ec.name not in ('a', 'c')",
            "ec.new",
            "note(0)",
            "ec.name.startswith('a')",
            "ec.name.lower() in T",
            "T.get(ec.name)",
            "T.get('c')",
        ]
    ),
    lambda inner: (
        st.builds("(not {})".format, inner)
        | st.builds("({} {} {})".format, inner, st.sampled_from(["and", "or"]), inner)
    ),
    max_leaves=4,
)
BLOCKS = st.recursive(
    st.lists(st.sampled_from(["note(1)", "note(2)", "helper()", "return"]), min_size=1, max_size=2),
    lambda inner: st.builds(
        lambda test, yes, no, after: [f"if {test}:", *indented(yes), "else:", *indented(no), *after],
        *(CONDITIONS, inner, inner, inner),
    ),
    max_leaves=6,
)


def indented(lines):
    return [f"    {line}" for line in lines]


def effects(tree, recipe):
    noted = []
    for node in ast.walk(tree):
        if isinstance(node, ast.If) and not node.body:
            node.body.append(ast.Pass())
    scope = {"note": noted.append, "parse_hook": lambda ec: None}
    exec(compile(ast.fix_missing_locations(tree), "hooks", "exec"), scope)
    scope["parse_hook"](recipe)
    return noted


@given(block=BLOCKS, name=st.sampled_from("abcd"), new=st.booleans())
def test_what_is_left_for_a_package_does_to_it_all_that_the_whole_file_does(block, name, new):
    text = "\n".join(["T = {'b': 1, 'c': 2}", "def helper(): note(3)", "def parse_hook(ec):", *indented(block)])
    recipe = SimpleNamespace(name=name, new=new)
    assert effects(sliced(ast.parse(text), [name]), recipe) == effects(ast.parse(text), recipe)
