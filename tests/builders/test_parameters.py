"""A parameter is declared once, with its type; and none that a builder accepts is dropped."""

from contextlib import suppress
from typing import Literal

import pytest

from stoker.builders import Builder, ConfigureMake, Parameter, StokerError
from stoker.builders.shapes import as_type, in_words
from stoker.lifecycle.lookup import builder_class
from stoker.recipe.easyblocks import parameters_of
from stoker.recipe.parameters import COMMON
from stoker.recipe.reading.reader import parse_recipe
from stoker.testing import DryBuild
from stoker.testing.dry_build import toolchain_packages
from tests.builders.dry import recipe_of, trace
from tests.builders.test_snapshots import RECIPES


@pytest.mark.parametrize(
    ("kind", "written", "value"),
    [
        (list[str], "one", ["one"]),
        (list[str], ("a", "b"), ["a", "b"]),
        (list[str], None, []),
        (list[str] | None, "/not/utf-8/\udcff", ["/not/utf-8/\udcff"]),
        (list[tuple[str, str]], [["a", "b"]], [("a", "b")]),
        (bool, "True", True),
        (bool, 1, True),
        (bool, None, False),
        (bool | None, None, None),
        (bool | None, "", False),
        (bool | str, 1, True),
        (int, "4", 4),
        (int | None, 0, 0),
        (str, False, ""),
        (str | None, False, ""),
    ],
)
def test_a_value_is_read_as_its_type(kind, written, value):
    assert repr(as_type(written, kind)) == repr(value)


@pytest.mark.parametrize(
    ("kind", "written", "words"),
    [
        (bool, "False", "True or False"),
        (bool | None, "null", "True or False"),
        (int, "many", "a whole number"),
        (str, ["a"], "text"),
        (list[str], [1], "text, or a list of texts"),
        (list[tuple[str, int]], [("a",)], "a list whose items are (text, a whole number)"),
        (Literal["fat", "thin"] | None, "lean", "'fat' or 'thin'"),
    ],
)
def test_another_value_is_refused_in_words(kind, written, words):
    assert in_words(kind) == words
    with pytest.raises(ValueError, match="is not"):
        as_type(written, kind)


def built_by(kind, **parameters):
    context = DryBuild(recipe_of("ConfigureMake", **parameters)).build.context
    return kind(context, context.spec.recipe.package)


def test_a_constant_under_a_parameters_name_is_only_a_default():
    class Ours(ConfigureMake):
        build_cmd = "scons"
        docs = Parameter[str]("%(name)s.pdf")

    assert (built_by(Ours).build_cmd, built_by(Ours, build_cmd="gmake").build_cmd) == ("scons", "gmake")
    assert (built_by(Ours).docs, built_by(ConfigureMake).build_cmd) == ("demo.pdf", "make")


def test_a_parameter_needs_a_type_and_a_free_name():
    with pytest.raises((TypeError, RuntimeError), match=r"docs"):
        type("Ours", (Builder,), {"docs": Parameter("")})
    with pytest.raises(TypeError, match='add name="test"'):
        type("Ours", (Builder,), {"test": Parameter[bool](True)})


def test_the_plan_says_which_parameter_has_no_effect():
    support = trace("EB_Lua", prefix_opt="--root=", build_cmd="gmake").build.context.spec.support
    assert support.cautions == ("prefix_opt has no effect with EB_Lua",)


# These are read from the recipe itself, and not through the builder.
READ_ELSEWHERE = {
    *("components", "crates", "default_component_specs", "default_easyblock", "options"),
    *("sanity_check_all_components", "sanity_check_components"),
    *("minimum_openssl_version", "wrap_system_openssl", "test_script"),
    *("clooguseisl", "pplwatchdog", "prefer_lib_subdir", "rename_include_fixed", "withamdgcn", "withcloog", "withppl"),
}
# These judge what only a real build answers.
READ_IN_REAL_BUILDS = {
    *("max_failing_lapack_tests_num_errors", "max_failing_lapack_tests_other_errors"),
    *("sanity_check_pip_list", "unversioned_packages"),
}
# Some parameters only count where others have these values.
VARIATIONS = [
    {},
    {"dependencies": [], "use_pip": False, "install_target": "easy_install"},
    {"dependencies": [("Boost", "1"), ("FlexiBLAS", "3"), ("OpenBLAS", "1"), ("BLIS", "1")], "runtest": "check"},
    {"toolchain": {"name": "foss", "version": "2024a"}},
    {"version": "1.8.0"},  # numpy and scipy before Meson
    {"version": "1.8.0", "use_pip": False},
    {"version": "7.2"},  # Quantum ESPRESSO before CMake
    {"with_configure": True, "install_cmd": "./put", "runtest": True},
    {"configopts": "--with-own"},
]


@pytest.mark.parametrize("file", [file for file in RECIPES if file.parent.name != "host"], ids=lambda file: file.stem)
@pytest.mark.thorough
def test_each_parameter_is_read_or_refused_or_said_to_have_no_effect(file, monkeypatch):
    text, read, written = file.read_text(), set(), Builder.written
    monkeypatch.setattr(Builder, "written", lambda builder, name: read.add(name) or written(builder, name))
    easyblock = parse_recipe(text, str(file)).package.easyblock
    known = parameters_of(easyblock)
    for variation in VARIATIONS:
        overrides = {name: value for name, value in variation.items() if name in known}
        recipe = parse_recipe(text, str(file), overrides, arch="x86_64")
        with suppress(StokerError):  # a variation need not suit every builder
            DryBuild(recipe, also_loaded=toolchain_packages(recipe)).run()
    kind = builder_class(easyblock)
    accepted = {name for base in kind.__mro__ for name in vars(base).get("parameters", ())} & known.keys()
    unread = accepted - COMMON.keys() - READ_ELSEWHERE - READ_IN_REAL_BUILDS - read
    assert sorted(unread) == sorted(kind.ignores)
