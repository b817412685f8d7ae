import pytest

from stoker.errors import InputError
from stoker.recipe.edit.new_version import refuse_old_source, with_version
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


def tried(body, version="1.1", locate=lambda source: None):
    text = with_version(HEAD + body, parse_recipe(HEAD + body, "/r/toy.eb"), version)
    new = parse_recipe(text, "/r/toy.eb")
    refuse_old_source(parse_recipe(HEAD + body, "/r/toy.eb"), new, locate)
    parts = new.parts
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


def cloned(revision):
    return (
        f"{{'filename': SOURCE_TAR_XZ, 'git_config': {{'url': 'https://example.org', 'repo_name': 'toy', {revision}}}}}"
    )


COMMIT = cloned("'commit': 'abc123'")
TAG = cloned("'tag': 'v1.0'")
VERSIONED_URL = "source_urls = ['https://example.org/%(version)s']\n"


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("sources = ['toy-1.0.tar.gz']", "toy-1.0.tar.gz"),
        ("sources = ['toy.tar.gz']", "toy.tar.gz"),
        (VERSIONED_URL + "sources = ['toy-1.0.tar.gz']", "toy-1.0.tar.gz"),
        ("sources = ['toy-1.0.tar.gz', 'data-%(version)s.zip']", "toy-1.0.tar.gz"),
        (f"sources = [{COMMIT}]", "the commit abc123"),
        (f"sources = [{COMMIT}, 'data-%(version)s.zip']", "the commit abc123"),
        (f"sources = [{TAG}]", "the tag v1.0"),
        (
            "source_urls = ['https://example.org']\n"
            "sources = [{'filename': SOURCE_ZIP, 'download_filename': 'abc123.zip'}]",
            "abc123.zip",
        ),
        ("exts_list = [(name, version, {'source_tmpl': 'toy-1.0.zip'}), ('data', version)]", "toy-1.0.zip"),
        (f"components = [(name, version, {{'sources': [{COMMIT}]}})]", "the commit abc123"),
        ("exts_list = [('libtoy', '1.0')]", "libtoy-1.0.tar.gz"),
    ],
)
def test_a_source_that_stays_the_old_one_is_refused(body, named):
    with pytest.raises(InputError, match=f"toy 1.1 would be built from the source of 1.0, {named}"):
        tried(body)
    assert tried(body, "1.0")


@pytest.mark.parametrize(
    ("body", "files"),
    [
        ("sources = [SOURCE_ZIP, 'helper-1.0.zip']", ["toy-1.1.zip", "helper-1.0.zip"]),
        ("sources = ['licence.txt', SOURCE_ZIP]", ["licence.txt", "toy-1.1.zip"]),
        (VERSIONED_URL + "sources = ['toy.zip']", ["toy.zip"]),
        (f"sources = [{TAG.replace('1.0', '%(version)s')}]", ["toy-1.1.tar.xz"]),
        ("exts_list = [('other', '3')]", ["other-3.tar.gz"]),
        ("exts_list = [('T_oy', '1.0')]", ["T_oy-1.1.tar.gz"]),
        ("", []),
    ],
)
def test_sources_that_are_not_the_package_may_stay(body, files):
    assert [name for name, _ in tried(body)] == files


def test_a_file_on_disk_that_would_serve_both_versions_is_refused(tmp_path):
    body = VERSIONED_URL + "sources = ['toy.zip']"
    assert tried(body, locate=lambda source: tmp_path / source.version / source.filename)
    with pytest.raises(InputError, match=r"the source of 1\.0, toy\.zip"):
        tried(body, locate=lambda source: tmp_path / source.filename)
