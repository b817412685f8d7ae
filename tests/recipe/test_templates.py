import pytest
from hypothesis import given
from hypothesis import strategies as st

from stoker.recipe.reading.reader import parse_recipe
from stoker.recipe.templates import expand, identity_templates
from stoker.versions import version_key
from tests.recipe.samples import recipe_of, text_of


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("%(name)s-%(other)s", "zlib-%(other)s"),
        ("100% of %(name)s, date +%Y, ${a%%.*}", "100% of zlib, date +%Y, ${a%%.*}"),
        ("%%(name)s", "%(name)s"),
        ("%%%(name)s", "%zlib"),
    ],
)
def test_percent_signs(text, expected):
    assert expand(text, {"name": "zlib"}) == expected


def test_shapes_are_kept_and_keys_filled():
    assert expand({"%(a)s": [("%(a)s", 1), None]}, {"a": "x"}) == {"x": [("x", 1), None]}


@given(st.text())
def test_a_value_is_put_in_as_it_is(value):
    assert expand("<%(a)s>", {"a": value, "b": "no"}) == f"<{value}>"


def test_versions_are_split_at_dots_alone():
    scope = identity_templates("ImageJ", "1.04m")
    assert (scope["version_minor"], scope["version_major_minor"], scope["nameletterlower"]) == ("04m", "1.04m", "i")
    assert "version_patch" not in scope


def test_versions_sort_as_people_mean_them():
    ordered = ["1.9", "1.10", "2.0rc1", "2.0", "2.0a", "2.0.1", "2023a", "2023b"]
    assert sorted(set(ordered), key=version_key) == ordered


def test_dependencies_and_the_toolchain_give_templates():
    recipe = recipe_of(
        "versionsuffix = '-Py%(pyshortver)s'\ndependencies = [('Python', '3.11.3'), ('UCX', '1', '-CUDA-%(cudaver)s')]",
        toolchain="{'name': 'NVHPC', 'version': '22.7-CUDA-11.7.0'}",
    )
    assert recipe.module == recipe.package.templates["module_name"] == "Tool/1.2.3-NVHPC-22.7-CUDA-11.7.0-Py3.11"
    assert recipe.dependencies[1].versionsuffix == "-CUDA-11.7.0"


@pytest.mark.parametrize(
    ("machine", "version", "word"),
    [("x86_64", "8.2.1", "x64"), ("x86_64", "9.5", "x86_64"), ("aarch64", "9.5", "sbsa")],
)
def test_a_vendors_word_for_the_architecture(machine, version, word):
    text = text_of("sources = ['%(cudnnarch)s.tgz', ARCH]", name="cuDNN", version=version, easyblock=None)
    sources = parse_recipe(text, "/nowhere/cuDNN.eb", arch=machine).package.sources
    assert [source.filename for source in sources] == [f"{word}.tgz", machine]
