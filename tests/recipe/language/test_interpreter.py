import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stoker.errors import InputError
from stoker.recipe.language.interpreter import interpret

PROGRAMS = [
    "result = ['lib%s.%s' % (x, y) for x in 'ab' for y in ('a', 'so') if x + y != 'ba']",
    "result = {k: v for k, v in zip('abc', range(3))}",
    "local_v = '1.22.3'\nresult = ('.'.join(local_v.split('.')[:2]), local_v[::-1], local_v.replace('.', '_'))",
    "result = f'{3:03d}-{\"a\"!r:>5}' + '{0[1]}{x:.2f}{{}}'.format('pq', x=1.5)",
    "result = []\nfor i, x in enumerate('abcd'):\n  if i == 1: continue\n  elif i > 2: break\n  result.append(x)",
    "result = 'x' if 1 < 2 <= 2 and not [] else 'y'",
    "result = {'a': 1, 'b': 2}\ndel result['a']\nresult['b'] += 5\nresult.update(c=3)\nresult = {**result, 'd': 0}",
    "local_a = result = [1]\nlocal_a += [2]\nresult = result * 2 + [*local_a]",
    "a, *b, c = range(5)\nresult = [a, b, c]",
    "result = sorted(['b10', 'a9', 'c'], key=lambda x: -len(x)) + list(map(str, filter(None, [0, 1])))",
    "def local_f(x, y='!'):\n  if x:\n    return x + y\n  return ''\nresult = [local_f('a'), local_f('', y='?')]",
    "result = 0\nwhile result < 10:\n  result += 3",
    "result = '%(a)s %%(b)s %(c)05d' % {'a': 'x', 'c': 7}",
    "result = [chr(ord('a') + 1), int('12') // 5, max(1, 2), sum([[1], [2]], []), isinstance('a', (str, list))]",
    "result = sorted({1, 2} | {3}) + [any(x > 1 for x in (1, 2)), 2 ** 10, -7 % 3]",
    "result = " + " + ".join(["'a'"] * 900),
]


@pytest.mark.parametrize("program", PROGRAMS, ids=range(len(PROGRAMS)))
def test_a_program_means_what_it_means_to_python(program):
    python = {}
    exec(program, python)
    assert interpret(program, "r.eb").values["result"] == python["result"]


def test_a_set_keeps_its_written_order():
    assert interpret("result = {'z', 'a', 'm', 'a'}", "r.eb").values["result"] == ["z", "a", "m"]


def test_an_override_reaches_later_lines():
    values = interpret("version = '1'\nsuffix = '-' + version", "r.eb", {"version": "2", "more": 1}).values
    assert values == {"version": "2", "suffix": "-2", "more": 1}


DOUBLED = "a = ('x',)\nfor i in range(35):\n  a = (a, a)\n"
REFUSED = {
    "import sys": "can't use `import sys`",
    "from os import system": "can't use `os.system`",
    "x = __import__('os')": "can't use `__import__`",
    "x = ''.__class__": "can't use `''.__class__`",
    "x = ''.__reduce__()": "can't call .__reduce__()",
    "x = '{0.__class__}'.format('')": "reads an attribute",
    "x = '{0:{1.real}}'.format('', 1)": "reads an attribute",
    "x = str.format('{0.real}', 1)": "can't call .format()",
    "class A: pass": "can't use `class A:`",
    "try: x = 1\nfinally: pass": "can't use `try:`",
    "while True: pass": "steps",
    "x = [1]\nfor i in x: x.append(i)": "steps",
    "x = range(10**15)": "steps",
    "x = [0 for a in range(999) for b in range(999)]": "steps",
    "def f(): return f()\nf()": "too deeply nested",
    "x = 'a' * 10**12": "characters",
    "x = 10**12 * [0]": "characters",
    "x = 'a'\nwhile True: x += x": "characters",
    "x = [1]\nwhile True: x.extend(x)": "characters",
    "x = [1]\nwhile True: x[:0] = x": "characters",
    "x = 9**9**9": "64 bits",
    "x = 1 << 10**9": "64 bits",
    "x = 3\nwhile True: x *= x": "64 bits",
    "x = round(1, -10**9)": "characters",
    "x = '%9999999999s' % 'a'": "characters",
    "x = '%.9999999999f' % 1.0": "characters",
    "x = '%*s' % (10**10, 'a')": "'*'",
    "x = '%(a(b))9999999999s' % {'a(b)': 1}": "'('",
    "x = ('%(a)s' * 9999) % {'a': 'b' * 99999}": "characters",
    "x = f'{1:9999999999}'": "characters",
    "x = '{:9999999999}'.format(1)": "characters",
    "x = format(1, '9999999999')": "characters",
    "x = ('{0}' * 9999).format('b' * 99999)": "characters",
    "x = 'a'.ljust(10**10)": "characters",
    "x = ('a' * 99999).replace('', 'b' * 99999)": "characters",
    "x = ('a' * 99999).join('b' * 99999)": "characters",
    DOUBLED + "result = a": "characters",
    DOUBLED + "x = str(a)": "characters",
    DOUBLED + "x = {a: 1}": "characters",
    DOUBLED + "x = a in [a]": "characters",
    DOUBLED + "x = '%s' % (a,)": "characters",
    DOUBLED + "x = sorted([1, 2], key=lambda i: a)": "characters",
    DOUBLED + "x = set(map(lambda i: a, [1]))": "characters",
    DOUBLED + "x = {}[a:]": "slice",
    "result = []\nresult.append(result)": "holds itself",
    "result = " + "[" * 60 + "]" * 60: "nested more than",
    "x = " + "(" * 5000 + ")" * 5000: "nested",
    "x = " + "-" * 50000 + "1": "nested",
    "result = 'sed s/a/\\0/'": "which no command",
    "result = chr(0xd800)": "which no command",
    "x = f'" + "{1}" * 150_000 + "'": "opening braces",
    "x = 1\n" * 30_000: "lines",
    "result = [len]": "stands where a value should",
}


@pytest.mark.parametrize(("program", "cause"), REFUSED.items(), ids=range(len(REFUSED)))
def test_what_is_not_data_is_refused(program, cause):
    with pytest.raises(InputError) as caught:
        interpret(program, "r.eb")
    assert cause in caught.value.cause
    assert caught.value.file == "r.eb"
    assert caught.value.line >= 1


def test_nothing_of_a_recipe_runs(tmp_path):
    with pytest.raises(InputError, match="can't use `open`"):
        interpret(f"open({str(tmp_path / 'made')!r}, 'w').write('x')", "r.eb")
    assert not list(tmp_path.iterdir())


ATOMS = st.sampled_from(["'a%s'", "'{}'", "''", "0", "3", "10**9", "-1", "1.5", "None", "SYSTEM", "len", "v", "[]"])
FORMS = [
    *(f"(% {sign} %)" for sign in ("+", "*", "-", "/", "**", "<<", "|", "<", "in", "or", "@", "and")),
    *(f"{name}(%, %)" for name in ("map", "zip", "sum", "format", "isinstance", "range", "max", "round", "int")),
    *(f"{name}(%)" for name in ("dict", "set", "sorted", "str", "chr", "reversed", "len", "format", "isinstance")),
    *(f"(%).{name}(%)" for name in ("join", "format", "update", "pop", "split", "center", "strip", "extend")),
    *("[%, %]", "{%: %}", "{%, %}", "(%)[%]", "(%)[%:%]", "[% for v in %]", "(lambda v: %)", "(%)(%)", "[*%]"),
    *("{**%}", "(~%)", "sorted(%, key=%)", "(%).replace(%, %)"),
]
EXPRESSIONS = st.recursive(
    ATOMS,
    lambda inner: st.builds(
        lambda form, a, b: form.replace("%", "\1").replace("\1", a, 1).replace("\1", b),
        st.sampled_from(FORMS),
        inner,
        inner,
    ),
    max_leaves=5,
)


@settings(max_examples=500)
@given(EXPRESSIONS, EXPRESSIONS)
def test_any_expression_gives_a_value_or_an_input_error(first, second):
    with contextlib.suppress(InputError):
        assert set(interpret(f"v = 'x'\nv = {first}\nresult = {second}", "r.eb").values) <= {"result"}
