"""A forgotten `yield` is an error, and no right use of actions is taken for one."""

import importlib
import pkgutil
import py_compile
import sys
import textwrap
from itertools import count
from pathlib import Path

import pytest

from stoker import builders, lifecycle
from stoker.actions import Copy, Link, Note, Run, RunTogether, SetEnv, Substitute
from stoker.errors import StokerError
from stoker.execute.shell_state import drive
from stoker.lifecycle.yields.check import forgotten_yields, refuse_forgotten_yields

HELPERS = """
from stoker.actions import Link

def linked(builder):
    yield Link(builder.install_dir / "a", "b")
"""
BUILDER = """\
import contextlib, functools, subprocess
from msgspec.structs import replace
from stoker import actions
from stoker.actions import Copy, Find, Probe, RunTogether
from stoker.builders import helpers
from stoker.builders.generic.configure_make import ConfigureMake
from stoker.builders.helpers import exists, matches
from {helpers} import linked

KEPT = []

class Ours(ConfigureMake):
    def install(self):
{body}

    def docs(self):
        yield self.run("make docs")

    def has_docs(self):
        return (yield from exists(self.start_dir / "docs"))

    def make(self, target):
        return self.run("make", target)

    def flags(self):
        yield "-O2"

    @contextlib.contextmanager
    def staged(self):
        yield
"""
FIRST_LINE = 14
numbers = count()


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    name = f"ours_{next(numbers)}"

    def check(body, helpers=HELPERS, *, with_source=True):
        (tmp_path / f"{name}_helpers.py").write_text(helpers)
        code = BUILDER.format(helpers=f"{name}_helpers", body=textwrap.indent(body, " " * 8))
        (tmp_path / f"{name}.py").write_text(code)
        for file in () if with_source else list(tmp_path.glob("*.py")):
            py_compile.compile(file, file.with_suffix(".pyc"))
            file.unlink()
        importlib.invalidate_caches()
        refuse_forgotten_yields(importlib.import_module(name).Ours)

    yield check
    del sys.modules[name], sys.modules[f"{name}_helpers"]


@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("self.run('make')", "yield"),
        ("self.run_step('build', 'make')", "yield"),
        ("self.make_in_parallel('', 'make')", "yield"),
        ("self.make('all')", "yield"),
        ("self.parent.run('make')", "yield"),
        ("Copy(a, b)", "yield"),
        ("actions.Remove(a)", "yield"),
        ("from stoker.actions import Write; Write(a, '')", "yield"),
        ("self.version and self.run('make')", "yield"),
        ("[self.run(command) for command in a]", "yield"),
        ("done = self.run('make')", "yield"),
        ("done = self.run('make'); print(done.output)", "yield"),
        ("runs = []; runs.append(self.run('make'))", "yield"),
        ("runs = [self.run('make')]; runs += [Copy(a, b)]", "yield"),
        ("if Probe('true', None): pass", "yield"),
        ("if Probe('uname', None) == 'Linux': pass", "yield"),
        ("for path in Find('*'): pass", "yield"),
        ("yield from self.run('make')", "yield"),
        ("return self.run('make')", "yield"),
        ("if exists(a): pass", "yield from"),
        ("if not helpers.exists(a): pass", "yield from"),
        ("if a and exists(a): pass", "yield from"),
        ("if (yield from exists(a) or exists(b)): pass", "yield from"),
        ("if (yield exists(a)): pass", "yield from"),
        ("if found := matches('*', a): print(len(found))", "yield from"),
        ("if any(exists(path) for path in a): pass", "yield from"),
        ("if any(map(exists, a)): pass", "yield from"),
        ("print(*filter(exists, a))", "yield from"),
        ("print(*filter(lambda name: exists(b / name), a))", "yield from"),
        ("if self.has_docs(): pass", "yield from"),
        ("found = exists(a); print(1 if found else 2)", "yield from"),
        ("self.found = exists(a)", "yield from"),
        ("print([path for path in a if exists(path)])", "yield from"),
        ("for path in matches('*', a): pass", "yield from"),
        ("print(sorted(matches('*', a)))", "yield from"),
        ("super().install()", "yield from"),
        ("ConfigureMake.install(self)", "yield from"),
        ("yield super().install()", "yield from"),
        ("return super().install()", "yield from"),
        ("self.docs()", "yield from"),
        ("steps = self.docs()", "yield from"),
        ("linked(self)", "yield from"),
        ("list(self.docs())", "yield from"),
        ("self.done = self.run('make')", "yield"),
        ("list(map(self.run, a))", "yield"),
        ("{name: self.run(name) for name in a}", "yield"),
        ("make = lambda target: self.run('make', target); make('all')", "yield"),
        ("make = functools.partial(self.run, 'make'); make('all')", "yield"),
        ("run = self.run; run('make')", "yield"),
    ],
)
def test_what_would_be_dropped_is_refused(check, line, word):
    with pytest.raises(StokerError, match=rf"ours_\d+.py:{FIRST_LINE + 1}: .* does nothing without `{word}`\n"):
        check(f"yield from ()\n{line}")


@pytest.mark.parametrize("body", ["pass", "self.done = True", "return"])
def test_a_phase_must_be_a_generator(check, body):
    with pytest.raises(StokerError, match=r"`install` yields nothing.*\n.*yield from \(\)"):
        check(body)


@pytest.mark.parametrize("body", ["self.run('make')", "return self.run('make')", "super().install()"])
def test_a_phase_that_lost_its_only_yield(check, body):
    with pytest.raises(StokerError, match=f":{FIRST_LINE}: .* does nothing"):
        check(body)


def test_helpers_in_another_module_are_checked(check):
    with pytest.raises(StokerError, match=r"_helpers.py:6: .*builder.run"):
        check("yield from linked(self)", HELPERS + "    builder.run('make')\n")


def test_options_cannot_ask(check):
    code = (
        "from stoker.builders import CMakeMake\nclass A(CMakeMake):\n def definitions(self):\n  return {'A': (yield)}\n"
    )
    with pytest.raises(StokerError, match="`definitions` is a generator"):
        check("yield from ()", HELPERS + code)


def test_a_builder_that_only_imports_another_of_the_sites(check, tmp_path):
    check("yield from ()")
    (base,) = tmp_path.glob("ours_*[0-9].py")
    code = f"import {base.stem}\nclass Next({base.stem}.Ours):\n def build(self): self.docs(); yield from ()"
    (tmp_path / f"{base.stem}_next.py").write_text(code)
    importlib.invalidate_caches()
    with pytest.raises(StokerError, match=r"_next.py:3: .*self.docs"):
        refuse_forgotten_yields(importlib.import_module(f"{base.stem}_next").Next)


def test_a_generator_inside_a_phase(check):
    with pytest.raises(StokerError, match=r"`inner\(...\)`"):
        check("def inner():\n    yield Copy(a, b)\ninner()\nyield from ()")


@pytest.mark.parametrize(
    "body",
    [
        "return super().install()",
        "return [self.run('make'), Copy(a, b)]",
        "return iter(())",
        "yield from map(self.make, a)",
        "raise self.error('not this way')",
        "yield RunTogether(tuple(self.run(command) for command in a))",
        "runs = []\nruns.append(self.run('make'))\nif runs:\n    yield RunTogether(tuple(runs))",
        "runs = [self.run('make')]\nfor run in runs:\n    yield run",
        "one, other = self.run('make'), self.run('ninja')\nyield one if a else other",
        "run = self.run('make') if a else None\nif run:\n    yield run",
        "run = self.run('make')\nyield replace(run, check=False)",
        "yield self.run('time', self.make('all').command)",
        "yield from (Copy(path, b) for path in a)",
        "yield from [Copy(a, b), self.run('make')]",
        "yield from self.docs() if a else super().install()",
        "yield a and self.run('make') or self.run('ninja')",
        "steps = self.docs() if a else None\nif steps:\n    yield from steps",
        "for steps in (self.docs(), super().install()):\n    yield from steps",
        "for action in super().install():\n    yield action",
        "yield from list(super().install())",
        "yield self.run(' '.join(self.flags()), *self.flags(), any(self.flags()))",
        "if (yield from exists(a)) and not (yield from self.has_docs()):\n    yield Copy(a, b)",
        "self.later = self.run('make')\nyield self.later",
        "make = lambda target: self.run('make', target)\nyield make('all')",
        "a = a.parent\nb = b()\nb()\nyield from ()",
        "yield (self\n  .run('make',\n  'all'))",
        "KEPT.append(self.run('make'))\nyield from ()",
        "with self.staged():\n    yield from ()",
        "subprocess.run(['true'])\nyield from ()",
        "import asyncio\nasyncio.run(a)\nyield from ()",
        "exists = a.exists\nif exists():\n    yield from ()",
        "if self.start_dir.exists():\n    yield from ()",
        "run = self.run('make')\ndef inner():\n    yield run\nyield from inner()",
    ],
)
@pytest.mark.parametrize("with_source", [True, False])
def test_right_uses_pass(check, body, with_source):
    assert check(body, with_source=with_source) is None


@pytest.mark.parametrize(
    "line",
    [
        "self.run('make', a if b else 'all', check=False)",
        "self.make('all')",
        "actions.Remove(a)",
        "done = Copy(*a)",
        "super().install()",
        "yield super().install()",
        "self.docs()",
        "linked(self)",
        "if not exists(a): print()",
        "for path in matches('*', a): pass",
    ],
)
def test_a_builder_without_its_source(check, line):
    with pytest.raises(StokerError, match=rf"ours_\d+.pyc:{FIRST_LINE + 1}: .* does nothing without"):
        check(f"yield from ()\n{line}", with_source=False)


@pytest.mark.parametrize("call", ["builder.run('make')", "builder.docs()"])
def test_a_helper_that_imports_nothing(check, call):
    with pytest.raises(StokerError, match=r"_helpers.py:2: .*builder\."):
        check("yield from linked(self)", f"def linked(builder):\n    {call}\n    yield from ()\n")


@pytest.mark.parametrize("package", [builders, lifecycle])
@pytest.mark.thorough
def test_stoker_forgets_none(package):
    names = [found.name for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")]
    assert [str(fault) for name in names for fault in forgotten_yields(importlib.import_module(name))] == []


@pytest.mark.parametrize("yielded", [None, "make", [Note("a")], (note for note in ())])
def test_only_actions_may_be_yielded(yielded):
    def inner():
        yield yielded

    def outer():
        yield from inner()

    line = inner.__code__.co_firstlineno + 1
    with pytest.raises(StokerError, match=f"test_yields.py:{line}: the builder yields .*, which is no action"):
        drive(outer(), print)


@pytest.mark.parametrize(
    ("given", "performed"),
    [
        (Copy("a", "b"), Copy(Path("a"), Path("b"))),
        (Link(Path("a"), Path("b")), Link(Path("a"), "b")),
        (SetEnv({"A": Path("a"), "B": 2, "C": None}), SetEnv({"A": "a", "B": "2", "C": None})),
        (RunTogether([Run("a", cwd="b")]), RunTogether((Run("a", cwd=Path("b")),))),
        (Substitute(Path("a"), [("b", repr)]), Substitute(Path("a"), (("b", repr),))),
    ],
)
def test_an_action_is_performed_with_the_types_that_it_declares(given, performed):
    seen = []
    drive((action for action in [given]), seen.append)
    assert seen == [performed]


@pytest.mark.parametrize(
    "action",
    [Copy(None, "b"), Substitute(Path("a"), ("ab", "cd")), Run(["make"]), Run("a", pool="scons"), RunTogether(["a"])],
)
def test_an_ill_made_action_is_refused(action):
    with pytest.raises(StokerError, match=r"test_yields.py:\d+: in the builder's \w+, \w+ must be"):
        drive((each for each in [action]), print)
