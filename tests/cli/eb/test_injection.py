import hashlib
import stat

import pytest

from stoker.cli.main import main
from stoker.errors import InputError
from stoker.recipe.collection.index import RecipeIndex, default_collection
from stoker.recipe.edit.injection import files_of, with_checksums
from stoker.recipe.model import Checksum
from stoker.recipe.reading.reader import read_recipe, recipe_text

HEAD = (
    "name = 'kit'\nversion = '1.0'\nhomepage = 'h'\ndescription = 'Fähre'; sources = ['a-1.0.tar.gz']  # stays\n"
    "toolchain = SYSTEM\neasyblock = 'Tarball'\nexts_defaultclass = 'Tarball'\n"
)


def inject(site, text, encoding="utf-8"):
    digests = [site.tarball(name, {name: ""}) for name in "ab"]
    file = site.recipes / "kit-1.0.eb"
    file.write_bytes(text.encode(encoding))
    file.chmod(0o640)
    return file, digests, main(["checksums", str(file), "--force", "--offline", "--sources", str(site.sources)])


@pytest.mark.parametrize(
    "entry",
    [
        "('b', '1.0')",
        "('b', '1.0',)",
        "('b', '1.0', {})",
        "('b', version, {'modulename': 'é'})",
        "('b', '1.0', {\n        'modulename': 'x',  # why\n    })",
        "('b', '1.0', {\n        'modulename': ('x')\n    })",
        "('b', '1.0', {\n        'checksums': ['" + "0" * 64 + "'],\n    })",
    ],
)
def test_forms_of_extensions(site, entry):
    file, digests, status = inject(site, f"{HEAD}exts_list = [\n    'builtin',\n    {entry},\n]")
    assert status == 0
    assert [source.checksums[0][0].value for part in read_recipe(file).parts for source in part.sources] == digests


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_the_encoding_line_ends_and_mode_stay(site, encoding):
    file, digests, _ = inject(site, HEAD.replace("\n", "\r\n"), encoding)
    expected = HEAD.replace("stays\n", f"stays\nchecksums = ['{digests[0]}']\n")
    assert file.read_bytes() == expected.replace("\n", "\r\n").encode(encoding)
    assert stat.S_IMODE(file.stat().st_mode) == 0o640


@pytest.mark.parametrize(
    "more",
    [
        "exts_list = [(x, '1.0') for x in 'ab']",
        "local_options = {}\nexts_list = [('b', '1.0', local_options)]",
        "checksums = [None]\nbuildopts = str(checksums)",
        "patches = ['absent.patch']",
    ],
)
def test_a_recipe_that_cannot_take_them_is_left_alone(site, more):
    file, _, status = inject(site, HEAD + more)
    assert status != 0
    assert (file.read_text(), list(site.recipes.iterdir())) == (HEAD + more, [file])


def test_public_recipes_take_new_checksums():
    """`with_checksums` reads its result back, and refuses unless only the checksums differ."""
    paths = RecipeIndex([default_collection()], None).paths()[::150]
    refused = []
    for path in paths:
        recipe = read_recipe(path)
        files = [source for part in recipe.parts for source in files_of(recipe, part)]
        checksums = {file: Checksum("sha256", hashlib.sha256(file.filename.encode()).hexdigest()) for file in files}
        try:
            with_checksums(recipe_text(path), recipe, checksums)
        except InputError:
            refused.append(path.name)
    assert len(refused) <= len(paths) // 50, refused
