"""What sites write in their recipes and the public collection does not."""

import pytest

from stoker.errors import InputError
from stoker.recipe.collection import cache
from stoker.recipe.collection.catalog import Catalog
from stoker.recipe.collection.index import RecipeIndex
from stoker.recipe.model import Dialect
from stoker.recipe.reading.reader import parse_recipe, with_parameters, with_text
from tests.recipe.samples import error_of, recipe_of, text_of, write


@pytest.mark.parametrize(
    "body",
    [
        "import os\nconfigopts = os.environ['SITE']",
        "import os as local_os\nconfigopts = local_os.getenv('SITE', 'x')",
        "import os\nconfigopts = os.environ.get('UNSET', default=os.environ.get('SITE'))",
        "from os import environ, getenv as get\nconfigopts = get('SITE') if 'UNSET' not in environ else ''",
        "import os.path\nconfigopts = os.path.basename(os.path.join('a', os.path.expandvars('${SITE}')))",
        "import os\ntry:\n  configopts = os.environ['UNSET']\nexcept KeyError:\n  configopts = os.environ['SITE']",
    ],
)
def test_a_recipe_reads_the_environment(monkeypatch, body):
    monkeypatch.setenv("SITE", "north")
    recipe = recipe_of(body)
    assert (recipe.package.parameters["configopts"], recipe.warnings) == ("north", ())
    assert "SITE" in with_parameters(recipe, recipe.package.parameters).variables


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("os.system('true')", "can't use `os.system`"),
        ("x = os.path.os", "can't use `os.path.os`"),
        ("x = os.getenv.__call__", "can't use `os.getenv.__call__`"),
        ("os.environ['A'] = 'b'", "can't change os.environ"),
        ("del os.environ['HOME']", "can't change os.environ"),
        ("configopts = os.environ", "stands where a value should"),
        ("x = list(os.environ)", "by its name"),
        ("x = os.environ['UNSET']", "the variable 'UNSET', which is not set"),
        ("x = os.getenv('UNSET') + '/lib'", "not set: UNSET"),
        ("try:\n  import subprocess\nexcept:\n  pass", "can't use `import subprocess`"),
        ("from os import *", "can't use `os.*`"),
    ],
)
def test_os_offers_nothing_else(body, cause):
    assert cause in str(error_of(f"import os\n{body}"))


def test_print_is_a_warning_without_secrets(monkeypatch, capsys):
    monkeypatch.setenv("SITE_TOKEN", "s3cr3t-value")
    recipe = recipe_of("import os\nprint('use', os.getenv('SITE_TOKEN'))")
    assert recipe.warnings == ("/nowhere/Tool.eb:8: the recipe says: use [removed]",)
    assert capsys.readouterr().out == ""


def test_nothing_that_depends_on_the_environment_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "SETTLE_SECONDS", 0)
    write(tmp_path / "r/a.eb", "import os\nversionsuffix = description = os.environ['SITE']")

    def seen():
        index = RecipeIndex([tmp_path / "r"], tmp_path / "index")
        modules = index.modules_named("Tool")
        assert [entry.module for entry in Catalog(index).mentioning("tool")] == modules
        assert not any(index.stamp_of(index.find(module)) for module in modules)
        index.save()
        return modules

    assert seen() == []
    for value in ("-north", "-south"):
        monkeypatch.setenv("SITE", value)
        assert seen() == [f"Tool/1.2.3{value}"]
        assert not any(value.encode() in file.read_bytes() for file in (tmp_path / "index").iterdir())


def test_a_recipe_that_looks_at_files_varies(tmp_path):
    recipe = recipe_of(f"import os\nhidden = os.path.isdir({str(tmp_path)!r})")
    assert recipe.package.parameters["hidden"] is recipe.varies is True


def test_a_name_like_no_parameter_is_a_warning():
    recipe = recipe_of("pyver = '3'\nexts_defaultclass = 'RPackage'\nexts_list = [('a', '1', {'mpiexec_args': 1})]")
    assert "pyver" not in recipe.package.parameters
    assert [text.split(": ")[1][:24] for text in recipe.warnings] == [
        "pyver is no parameter, a",
        "RPackage ignores the opt",
    ]


@pytest.mark.parametrize("body", ["osdependency = []", "files_to_copy = []", "use_easy_install = True"])
def test_a_doubt_is_an_error_unless_the_index_is_lenient(tmp_path, monkeypatch, body):
    monkeypatch.setattr(cache, "SETTLE_SECONDS", 0)
    write(tmp_path / "r/a.eb", body)
    recipe = RecipeIndex([tmp_path / "r"], tmp_path / "index", lenient=True).find("Tool/1.2.3")
    assert body.split()[0] in recipe.warnings[0]
    assert with_text(recipe, text_of(body, version="2")).version == "2"
    with pytest.raises(InputError, match=r"a\.eb:7"):
        RecipeIndex([tmp_path / "r"], tmp_path / "index").find("Tool/1.2.3")


def test_what_easybuild_takes_for_a_typo_is_always_an_error():
    with pytest.raises(InputError, match="configopts"):
        parse_recipe(text_of("configopt = ''"), "r.eb", lenient=True)


def test_deprecated_parameters_become_modextrapaths():
    recipe = recipe_of("allow_prepend_abs_path = True\nmodextrapaths = {'A': 'a'}\nmodextrapaths_append = {'B': 'b'}")
    assert recipe.package.parameters["modextrapaths"] == {"A": "a", "B": {"paths": "b", "prepend": False}}
    assert "allow_prepend_abs_path" not in recipe.package.parameters


def test_none_is_no_suffix():
    assert recipe_of("dependencies = [('a', '1', None, SYSTEM)]").dependencies[0].versionsuffix == ""


def test_the_index_notices_other_metadata(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "SETTLE_SECONDS", 0)
    write(tmp_path / "r/a.eb", "versionsuffix = '-%(pyshortver)s'\ndependencies = [('cray-python', EXTERNAL_MODULE)]")
    for version in ("3.9", "3.11"):
        dialect = Dialect(external={"cray-python": (("Python",), (f"{version}.4",))})
        index = RecipeIndex([tmp_path / "r"], tmp_path / "index", dialect)
        assert index.find(f"Tool/1.2.3-{version}").dialect == dialect


@pytest.mark.parametrize(
    "dialect",
    [Dialect(easyblocks=("EasyBlock",), words=("configopt",)), Dialect(builders={"ConfigureMake": ("configopt",)})],
)
def test_a_site_adds_a_parameter_to_a_public_easyblock(dialect):
    assert parse_recipe(text_of("configopt = 'b'"), "r.eb", dialect=dialect).package.parameters["configopt"] == "b"
