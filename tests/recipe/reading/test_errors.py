import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stoker.errors import InputError
from stoker.recipe.parameters import COMMON
from stoker.recipe.reading.reader import parse_recipe, read_recipe
from tests.recipe.samples import FIRST_LINE, A, error_of, recipe_of, text_of

EXTENSIONS = "exts_defaultclass = 'PythonPackage'\nexts_list = [('a', '1', {\n"
CASES = [
    ("configopt = '-x'", 0, "unknown parameter 'configopt'", "'configopts'"),
    ("configopt = '-x'\nconfigopt = configopt + 'y'", 1, "unknown parameter 'configopt'", "'configopts'"),
    ("osdependency = 1", 0, "unknown parameter 'osdependency'", "'osdependencies'"),
    ("srcdir = 'x'", 0, "ConfigureMake has no parameter 'srcdir'", "CMakeMake"),
    ("premakeopts = ''", 0, "no longer a parameter", "prebuildopts"),
    ("deps = []\ndependencies = []", 1, "both are set", "keep one"),
    ("version = 1.10", 0, "version must be text, not 1.1", "quotes"),
    ("version = '../1'", 0, "version can't be '../1'", "slashes"),
    ("moduleclass = '../x'", 0, "moduleclass can't be", "slashes"),
    ("toolchain = 'GCC'", 0, "toolchain must be a dict", "dict"),
    ("toolchain = {'name': 'GCC'}", 0, "a toolchain must be", "'version'"),
    ("easyblock = 'CmakeMake'", 0, "there is no easyblock", "'CMakeMake'"),
    ("sources = SOURCE_TAR_GZ", 0, "sources must be a list", "[ ]"),
    ("sources = [SOURCE_TARGZ]", 0, "'SOURCE_TARGZ' is not defined", "'SOURCE_TAR_GZ'"),
    ("sources = [{\n'file_name': 'a'}]", 1, "a source has no key 'file_name'", "'filename'"),
    ("sources = [{'filename': 'a', 'git_config': {'url': 'u', 'repo_name': 'r'}}]", 0, "'tag' or 'commit'", "one"),
    ("sources = ['a']\nchecksums = [\n'abc']", 2, "the checksum of a is not valid", "64"),
    ("patches = [('a.patch', 1.5)]", 0, "a patch must be", "(name, level)"),
    ("hidden = 'no'", 0, "hidden must be True or False", "True or False"),
    ("maxparallel = 'four'", 0, "maxparallel must be a number", "number"),
    ("skipsteps = ['configur']", 0, "there is no step 'configur'", "'configure'"),
    ("postinstallcmds = ['a',\n1]", 1, "each item of postinstallcmds must be text", "quotes"),
    ("postinstallcmds = []\npostinstallcmds += 'ls'", 1, "letter by letter", "[ ]"),
    ("sanity_check_paths = {'files': [],\n'dir': []}", 1, "has no key 'dir'", "'dirs'"),
    ("dependencies = ['zlib']", 0, "a dependency must be (name, version)", "('zlib', '1.3.1')"),
    ("dependencies = [\n('a', '1'),\n('b', 2.1)]", 2, "the version of b must be text", "quotes"),
    ("dependencies = [('a', '1', SYSTEM)]", 0, "the version suffix of a must be text", "fourth"),
    ("dependencies = [('a', {'arch=other': '1'})]", 0, "is not given for", "arch=*"),
    ("dependencies = [\n('a', '1')\n('b', '2')]", 1, "a tuple can't be called", "comma"),
    ("versionsuffix = '-%(pyver)s'", 0, "%(pyver)s, which has no value", "dependencies"),
    ("\nconfigopts = '%(instaldir)s'", 1, "there is no template %(instaldir)s", "'installdir'"),
    ("configopts = '%(name)s %s' % 'a'", 0, "format requires a mapping", "%%(name)s"),
    ("configopts = 'a", 0, "unterminated string", "quotes"),
    ("exts_list = [('a', '1')]", 0, "nothing says which easyblock", "exts_defaultclass"),
    (EXTENSIONS + "'checksum': []})]", 2, "unknown parameter 'checksum'", "'checksums'"),
    (EXTENSIONS + "'use_pip': 'yes'})]", 2, "use_pip must be True or False", "True or False"),
    (EXTENSIONS + "})]\nexts_default_options = {'source_url': []}", 3, "unknown parameter", "'source_urls'"),
    ("easyblock = 'SiteMake'\ndependecies = []", 1, "unknown parameter 'dependecies'", "'dependencies'"),
]


@pytest.mark.parametrize(("body", "offset", "cause", "hint"), CASES, ids=[case[2] for case in CASES])
def test_an_error_has_line_cause_and_hint(body, offset, cause, hint):
    error = error_of(body)
    assert cause in error.cause
    assert hint in error.hint
    assert (error.file, error.line) == ("/nowhere/Tool.eb", FIRST_LINE + offset)


def test_a_misspelt_mandatory_parameter_is_pointed_at():
    with pytest.raises(InputError, match=r"r\.eb:3: version is not set, and 'verison' is no parameter"):
        parse_recipe(text_of().replace("version", "verison"), "r.eb")


def test_what_changes_nothing_is_a_warning():
    recipe = recipe_of(EXTENSIONS + "'srcdir': '%(colour)s'})]  # %(instaldir)s")
    assert recipe.warnings == (
        "/nowhere/Tool.eb:9: there is no template %(colour)s, so it stays as it is",
        "/nowhere/Tool.eb:9: PythonPackage ignores the option 'srcdir'",
    )


@pytest.mark.parametrize(
    "body",
    [
        "exts_defaultclass = 'RPackage'\nexts_default_options = {'configopts': 'x' * 10**6}\nexts_list = ['a'] * 999",
        "source_urls = ['u' * 99999]\nsources = ['a'] * 9999",
        "configopts = '%(name)s' * 400000",
        "dependencies = [('a', '1')] * 99999",
        f"sources = ['a']\nchecksums = [(['{A}'] * 9,) * 20]",
    ],
    ids=["shared options", "urls", "templates", "dependencies", "checksums"],
)
def test_what_would_only_grow_later_is_refused(body):
    assert "more than" in error_of(body).cause


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"", "name is not set"), (b"\x7fELF\0", "not text"), (b"#" * 600_000, "at most 512 KiB")],
    ids=["empty", "binary", "huge"],
)
def test_a_file_that_is_no_recipe(tmp_path, data, cause):
    (tmp_path / "a.eb").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_recipe(tmp_path / "a.eb")


KEYS = st.sampled_from(
    [*COMMON, "filename", "git_config", "url", "repo_name", "tag", "level", "files", "arch=*", "source_tmpl", "crates"]
)
VALUES = st.recursive(
    st.sampled_from(["a", "", A, "size", "%(name)s", "EXTERNAL_MODULE", "a.patch", 1, 2.5, True, False, None]),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.lists(inner, max_size=4).map(tuple)
        | st.dictionaries(KEYS | st.just(1), inner, max_size=3)
    ),
    max_leaves=8,
)
STRUCTURED = st.sampled_from(
    [
        *("sources", "source_urls", "patches", "checksums", "dependencies", "builddependencies", "multi_deps"),
        *("exts_list", "exts_default_options", "exts_defaultclass", "components", "toolchain", "version", "crates"),
    ]
)


@settings(max_examples=400)
@given(
    STRUCTURED | KEYS,
    VALUES,
    st.sampled_from(["{0} = {1!r}", "{0} = [{1!r}]", "exts_list = [('e', '1', {{{0!r}: {1!r}}})]"]),
)
def test_any_value_gives_a_recipe_or_an_input_error(name, value, form):
    with contextlib.suppress(InputError):
        assert recipe_of("sources = ['s']\n" + form.format(name, value), easyblock="CargoPythonBundle").module


@settings(max_examples=300)
@given(st.integers(0, 300), st.integers(0, 5), st.text("()[]{}'\"\\\n\t ,:=%#*.a1\x0c\xa0", max_size=4))
def test_any_slip_gives_a_recipe_or_an_error_with_a_line(at, cut, inserted):
    text = text_of("sources = [{'filename': '%(name)s'}]\ndependencies = [('a', '1', '-%s' % version, SYSTEM)]")
    try:
        assert parse_recipe(text[:at] + inserted + text[at + cut :], "r.eb").module
    except InputError as error:
        assert error.line >= 1
