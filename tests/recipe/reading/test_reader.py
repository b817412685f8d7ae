import codecs
import json

import pytest

from stoker.recipe.language.constants import architecture
from stoker.recipe.model import SYSTEM, Checksum, Dependency, GitSource, ToolchainName
from stoker.recipe.reading.reader import read_recipe
from tests.recipe.samples import FIRST_LINE, A, B, C, recipe_of, text_of, write


def values(source):
    return [[checksum.value for checksum in group] for group in source.checksums]


def test_every_form_of_dependency():
    recipe = recipe_of(f"""dependencies = [
        ('a', '1'),
        ('b', '%(version)s', '-x', SYSTEM),
        ('c', '3', '', ('GCC', '12')),
        ('d', {{'arch={architecture()}': '4', 'arch=*': '5'}}, '', True),
        ('e', {{'arch=other': '4', 'arch=*': False}}),
        ('cray-mpich/8.1', EXTERNAL_MODULE),
    ]
hiddendependencies = [('a', '1')]
builddependencies = [[('f', '1')], [('f', '2')]]
multi_deps = {{'Python': ['3.11']}}""")
    line = FIRST_LINE
    assert recipe.dependencies == (
        Dependency("a", "1", hidden=True, line=line + 1),
        Dependency("b", "1.2.3", "-x", SYSTEM, line=line + 2),
        Dependency("c", "3", "", ToolchainName("GCC", "12"), line=line + 3),
        Dependency("d", "4", "", SYSTEM, line=line + 4),
        Dependency("cray-mpich", "8.1", external_module="cray-mpich/8.1", line=line + 6),
        Dependency("f", "1", build_only=True, line=line + 9),
        Dependency("f", "2", build_only=True, line=line + 9),
        Dependency("Python", "3.11", build_only=True, line=line + 10),
    )
    assert "pyver" not in recipe.package.templates


def test_a_dependency_added_later_keeps_its_own_line():
    recipe = recipe_of("dependencies = [('a', '1')]\n\ndependencies += [('b', '1')]")
    assert [dependency.line for dependency in recipe.dependencies] == [FIRST_LINE, FIRST_LINE + 2]


def test_every_form_of_source():
    plain, renamed, cloned, whole = recipe_of("""
github_account = 'acme'
source_urls = [GITHUB_LOWER_SOURCE, ('https://example.org/files', 'download')]
sources = [
    SOURCELOWER_TAR_GZ,
    {'filename': 'b.zip', 'download_filename': 'v%(version)s.zip', 'source_urls': ['https://example.org/b/'],
     'extract_cmd': 'cp %s .', 'alt_location': 'Other'},
    {'filename': 'c.tar.xz', 'git_config': {'url': 'https://example.org', 'repo_name': 'c', 'tag': 'v%(version)s'}},
    'https://example.org/d/d.tgz',
]""").package.sources
    assert plain.download_urls() == [
        "https://github.com/acme/tool/archive/tool-1.2.3.tar.gz",
        "https://example.org/files/tool-1.2.3.tar.gz/download",
    ]
    assert renamed.download_urls()[0] == "https://example.org/b/v1.2.3.zip"
    assert (renamed.extract_cmd, renamed.owner, plain.owner) == ("cp %s .", "Other", "Tool")
    assert cloned.git == GitSource("https://example.org", "c", tag="v1.2.3")
    assert (whole.filename, whole.download_urls()) == ("d.tgz", ["https://example.org/d/d.tgz"])


def test_every_form_of_patch():
    recipe = recipe_of(f"""
patches = ['a.patch', ('b.patch', 2), ('c.patch', 'src'), ('Makefile', '.'), {{'name': 'd.patch', 'opts': '-l'}}]
postinstallpatches = ['e.patch']
checksums = [None] * 5 + ['{A}']""")
    assert [(patch.level, patch.subdir, patch.copy_to, patch.options) for patch in recipe.package.patches] == [
        (None, None, None, None),
        (2, None, None, None),
        (None, "src", None, None),
        (None, None, ".", None),
        (None, None, None, "-l"),
    ]
    assert values(recipe.post_install_patches[0].file) == [[A]]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (A.upper(), [[A]]),
        (None, []),
        ((A, B), [[A, B]]),
        ((A, None), []),
        ([A, ("size", 5)], [[A], ["5"]]),
        (([A, B], C), [[A, C], [B, C]]),
        ({"other.tgz": B, "%(namelower)s.tgz": (A, C)}, [[A, C]]),
        ({"tool.tgz": None}, []),
        ({"tool-of-another-version.tgz": B}, [[B]]),
    ],
)
def test_every_form_of_checksum(written, expected):
    assert values(recipe_of(f"sources = ['tool.tgz']\nchecksums = [{written!r}]").package.sources[0]) == expected


def test_a_checksum_names_or_implies_its_algorithm():
    sources = recipe_of(f"sources = ['a', 'b']\nchecksums = ['{A[:32]}', ('sha1', '{B[:40]}')]").package.sources
    assert [source.checksums for source in sources] == [((Checksum("md5", A[:32]),),), ((Checksum("sha1", B[:40]),),)]


def test_checksums_beside_the_recipe_fill_gaps(tmp_path):
    (tmp_path / "checksums.json").write_text(json.dumps({"a.tgz": B, "b.tgz": C}))
    recipe = read_recipe(write(tmp_path / "Tool.eb", f"sources = ['a.tgz', 'b.tgz']\nchecksums = ['{A}']"))
    assert [values(source) for source in recipe.package.sources] == [[[A]], [[C]]]


def test_crates_take_checksums_between_sources_and_patches():
    package = recipe_of(
        "sources = ['a.tgz']\ncrates = [('log', '0.4'), ('x', '1', 'https://example.org/o/x.git', '0123456789ab')]\n"
        f"patches = ['p.patch']\nchecksums = [None, '{A}', '{B}', '{C}']",
        easyblock="Cargo",
    ).package
    log, cloned = package.crates
    assert (log.download_urls(), values(log)) == (["https://crates.io/api/v1/crates/log/0.4/download"], [[A]])
    assert (cloned.filename, cloned.git.repo_name) == ("x-1-01234567.tar.xz", "x")
    assert values(package.patches[0].file) == [[C]]


def test_extensions():
    bare, lower, numpy, own, other = recipe_of(
        f"""exts_default_options = {{'preinstallopts': 'X=1 '}}
exts_list = [
    'os',
    ('Mako', '2.0', {{'source_tmpl': SOURCELOWER_TAR_GZ, 'patches': ['m.patch'], 'checksums': ['{A}', '{B}']}}),
    ('numpy', '1.0'),
    ('%(name)s', version, {{'nosource': True, 'pre_install_opts': 'X=2 '}}),
    ('r', '1', {{'easyblock': 'RPackage', 'source_urls': [CRAN_SOURCE], 'sources': {{'filename': 'r_1.tgz'}}}}),
]""",
        easyblock="PythonBundle",
    ).extensions
    assert (bare.version, bare.sources, bare.easyblock) == ("", (), "PythonPackage")
    assert lower.sources[0].download_urls() == ["https://pypi.python.org/packages/source/M/Mako/mako-2.0.tar.gz"]
    assert (lower.sources[0].owner, lower.sources[0].is_extension, lower.line) == ("Tool", True, FIRST_LINE + 3)
    assert (values(lower.sources[0]), values(lower.patches[0].file)) == ([[A]], [[B]])
    assert (numpy.easyblock, numpy.parameters) == ("EB_numpy", {"preinstallopts": "X=1 "})
    assert (own.name, own.sources, own.parameters["preinstallopts"]) == ("Tool", (), "X=2 ")
    assert other.sources[0].download_urls() == ["https://cran.r-project.org/src/contrib/r_1.tgz"]


def test_which_easyblock_installs_an_extension():
    body = "exts_defaultclass = 'PerlModule'\nexts_classmap = {'b': 'RPackage'}\nexts_list = ['a', 'b', 'bzip2']"
    easyblocks = [part.easyblock for part in recipe_of(body, easyblock="Bundle").extensions]
    assert easyblocks == ["PerlModule", "RPackage", "PerlModule"]


def test_components():
    recipe = recipe_of(
        """default_easyblock = 'ConfigureMake'
source_urls = [GNU_SOURCE]
default_component_specs = {'sources': [SOURCE_TAR_GZ]}
components = [('a', '1'), ('bzip2', '2'), ('c', '3', {'easyblock': 'CMakeMake', 'srcdir': 'x'})]""",
        easyblock="Bundle",
    )
    assert [part.easyblock for part in recipe.components] == ["ConfigureMake", "EB_bzip2", "CMakeMake"]
    assert recipe.components[0].sources[0].download_urls() == ["https://ftpmirror.gnu.org/gnu/a/a-1.tar.gz"]


def test_the_name_selects_the_easyblock():
    assert recipe_of(name="XML-Parser+", easyblock=None).package.easyblock == "EB_XML_minus_Parser_plus_"


def test_own_variables_and_other_names_of_parameters():
    parameters = recipe_of(
        "local_a = 1\nlibver = '2'\nconfigure_opts = libver\nfor item in []: pass"
    ).package.parameters
    assert parameters["configopts"] == "2"
    assert not {"local_a", "libver", "configure_opts", "item"} & set(parameters)


def test_a_sites_own_easyblock_may_have_any_parameter():
    assert recipe_of("flavour = 3", easyblock="SiteMake").package.parameters["flavour"] == 3


CLEAN = text_of("if True:\n        configopts = '''a\nb'''\n        buildopts = 'c'", about="Café")


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(" " * 8, "\t", 1).encode(),
        CLEAN.encode("latin-1"),
        CLEAN.encode("utf-16"),
        CLEAN.rstrip().encode(),
    ],
    ids=["bom", "crlf", "cr", "tabs", "latin-1", "utf-16", "no last newline"],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, data):
    path = tmp_path / "Tool.eb"
    path.write_bytes(CLEAN.encode())
    clean = read_recipe(path)
    path.write_bytes(data)
    assert read_recipe(path) == clean


def test_a_cargo_bundles_own_source_comes_from_pypi():
    (source,) = recipe_of("sources = ['a.tar.gz']", easyblock="CargoPythonBundle").package.sources
    assert source.urls == ("https://pypi.python.org/packages/source/T/Tool",)


def test_a_dummy_package_has_no_source():
    body = "dummy_package = True\nexts_list = [('a', '1'), ('b', '1', {'dummy_package': False})]"
    dummy, real = recipe_of(body, easyblock="PythonBundle").extensions
    assert (dummy.sources, dummy.parameters["nosource"], len(real.sources)) == ((), True, 1)
