"""A recipe that is made again from changed parameters."""

import pytest

from stoker.errors import InputError
from stoker.recipe.reading.reader import parse_recipe, with_parameters

TOY = """easyblock = 'Tarball'
name = 'toy'
version = '1.0'
homepage = 'https://example.org'
description = 'A toy'
toolchain = SYSTEM
sources = [SOURCE_TAR_GZ]
"""


def test_unchanged_parameters_give_the_same_recipe():
    recipe = parse_recipe(TOY, "/r/toy.eb")
    assert with_parameters(recipe, recipe.package.parameters) == recipe


def test_all_that_follows_from_a_parameter_follows():
    recipe = parse_recipe(TOY, "/r/toy.eb")
    changes = {"version": "2", "versionsuffix": "-py%(pymajver)s", "dependencies": [("Python", "3.12")]}
    changed = with_parameters(recipe, recipe.package.parameters | changes)
    assert (changed.module, changed.package.sources[0].filename) == ("toy/2-py3", "toy-2.tar.gz")


def test_a_wrong_value_is_named_with_its_line():
    recipe = parse_recipe(TOY, "/r/toy.eb")
    with pytest.raises(InputError, match=r"toy\.eb:7: sources must be"):
        with_parameters(recipe, recipe.package.parameters | {"sources": 3})
