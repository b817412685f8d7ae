import pytest

from stoker.recipe.edit.new_version import with_version
from stoker.recipe.reading.reader import parse_recipe

HEAD = f"""
easyblock = 'Bundle'
name = 'toy'
version = '1.0'
homepage = description = ''
toolchain = SYSTEM
exts_defaultclass = default_easyblock = 'Tarball'
local_options = {{'sources': [SOURCE_TAR_GZ], 'checksums': ['{"a" * 64}']}}
"""


def tried(body, version="1.1"):
    text = with_version(HEAD + body, parse_recipe(HEAD + body, "/r/toy.eb"), version)
    parts = parse_recipe(text, "/r/toy.eb").parts[1:]
    return [(source.filename, bool(source.checksums)) for part in parts for source in part.sources]


@pytest.mark.parametrize("parameter", ["exts_list", "components"])
@pytest.mark.parametrize("itself", ["name, version", "'toy', '1.0'", "'%(name)s', '%(version)s'"])
def test_the_package_itself_moves_and_others_keep_their_checksums(parameter, itself):
    body = f"{parameter} = (('helper', '1.0', local_options), ({itself}, local_options))"
    assert tried(body) == [("helper-1.0.tar.gz", True), ("toy-1.1.tar.gz", False)]
    assert tried(body, "1.0") == [("helper-1.0.tar.gz", True), ("toy-1.0.tar.gz", True)]


def test_a_part_whose_files_follow_the_version_loses_its_checksums():
    body = "exts_default_options = local_options\n"
    body += "exts_list = [('data', version), ('docs', '3', {'sources': ['docs-%s.zip' % version]}), ('x', '3')]"
    assert tried(body) == [("data-1.1.tar.gz", False), ("docs-1.1.zip", False), ("x-3.tar.gz", True)]
