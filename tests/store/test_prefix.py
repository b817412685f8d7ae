import json
import os
import shutil

import pytest

from stoker.errors import InputError, StokerError
from stoker.plan.model import Installed
from stoker.recipe.model import Checksum, Patch, Source
from stoker.store import layout
from stoker.store.inventory import Difference, differences
from tests.store.fixtures import install, install_as_easybuild, module_of, write_files


def test_the_manifest_tells_how_an_install_was_made(store, tmp_path):
    write_files(tmp_path, {"pkg-1.eb": "name = 'pkg'", "fix.patch": "--- a"})
    source = Source("pkg-1.tar.gz", "pkg", ("https://example.org/",), checksums=((Checksum("sha256", "ab" * 32),),))
    patch = Patch(Source("fix.patch", "pkg", recipe_dir=str(tmp_path)))
    options = {"needs": ["dep/2"], "recipe_path": tmp_path / "pkg-1.eb", "sources": (source,), "patches": (patch,)}
    spec = install(store, "pkg/1", **options)
    manifest, records = store.manifest("pkg/1"), store.install_dir("pkg/1") / layout.RECORDS
    assert store.installed("pkg/1") == Installed("one")
    assert store.module("pkg/1") == manifest.module == module_of(store, spec)
    assert [need.module for need in manifest.needs] == ["dep/2"]
    assert manifest.packages[0].sources[0].url == "https://example.org/pkg-1.tar.gz"
    assert (manifest.machine.hostname, manifest.options["rpath"]) == (os.uname().nodename, True)
    assert [(records / name).read_text() for name in (manifest.recipe, "fix.patch")] == ["name = 'pkg'", "--- a"]


def test_an_install_by_easybuild_counts_and_has_no_key(store):
    install_as_easybuild(store, "pkg/1", loads=["dep/2"])
    assert store.installed("pkg/1") == Installed()
    assert store.module("pkg/1").loads == ("dep/2",)


@pytest.mark.parametrize("whole", [True, False], ids=["--rebuild", "--module-only"])
def test_an_install_that_easybuild_made_again_is_easybuilds(store, whole):
    install(store, "pkg/1")
    if whole:
        shutil.rmtree(store.install_dir("pkg/1"))
    install_as_easybuild(store, "pkg/1")
    assert (store.installed("pkg/1"), store.manifest("pkg/1")) == (Installed(), None)


def test_an_edit_of_the_module_file_counts_and_causes_no_rebuild(store):
    install(store, "pkg/1")
    with store.module_file("pkg/1").open("a") as file:
        file.write('setenv("LICENCE_SERVER", "27000@lic")\n')
    assert store.installed("pkg/1").key == "one"
    assert store.module("pkg/1").changes[-1].value == "27000@lic"


@pytest.mark.parametrize("maker", [install, install_as_easybuild])
@pytest.mark.parametrize("lost", ["folder", "module file"])
def test_half_of_an_install_is_none(store, maker, lost):
    maker(store, "pkg/1")
    if lost == "folder":
        shutil.rmtree(store.install_dir("pkg/1"))
    else:
        store.module_file("pkg/1").unlink()
    assert store.installed("pkg/1") is None
    install(store, "pkg/1", "again")
    assert store.installed("pkg/1").key == "again"


def test_a_module_whose_software_lies_elsewhere_is_installed(store, tmp_path):
    write_files(tmp_path, {"bin/tool": ""})
    write_files(store.place("pkg/1").module_folder, {"1.lua": f'setenv("EBROOTPKG", "{tmp_path}")\n'})
    assert store.installed("pkg/1") == Installed()


def test_only_modules_are_listed(store):
    install_as_easybuild(store, "pkg/1")
    folder = store.place("pkg/1").module_folder
    write_files(
        folder, {"1.lua~": "", "1.bak_2024": "", ".version": "", ".modulerc.lua": 'module_version("pkg/1", "new")'}
    )
    (folder / "default").symlink_to("1.lua")
    assert store.modules() == ["pkg/1", "pkg/new"]
    assert store.installed("pkg/new") == Installed()
    with pytest.raises(StokerError, match="pkg/2 is not installed"):
        store.module("pkg/2")


@pytest.mark.parametrize("name", ["pkg", "pkg/", "/1", "../1", "pkg/..", "pkg/1/2", ".locks/x", "pkg/.", "a/\0"])
def test_a_name_never_leads_out_of_its_folder(store, name):
    with pytest.raises(InputError, match="is not the name of a module"):
        store.install_dir(name)


@pytest.mark.parametrize("file", [layout.MANIFEST, layout.FILE_LIST])
def test_a_newer_format_is_refused(store, file):
    install(store, "pkg/1")
    (store.install_dir("pkg/1") / file).write_text(json.dumps({"format": 2, "all": "else differs"}))
    with pytest.raises(InputError, match="has format 2, and this stoker reads only up to format 1"):
        store.installed("pkg/1") and differences(store.install_dir("pkg/1"))


@pytest.mark.parametrize("content", [b"", b'{"format": 1', b'{"format": 1, "key": 3}', b"\xff\x00", b"[" * 100_000])
def test_an_install_with_a_damaged_manifest_is_stale(store, content):
    install(store, "pkg/1")
    (store.install_dir("pkg/1") / layout.MANIFEST).write_bytes(content)
    assert store.installed("pkg/1") == Installed("")


def test_every_kind_of_difference(store):
    odd = os.fsdecode(b"caf\xe9\nline")

    def fill(root):
        write_files(root, {"bin/tool": "", "same": "1", "edited": "1", "grown": "1", "sub/gone": "1", odd: "1"})
        (root / "link").symlink_to("same")
        os.mkfifo(root / "pipe")

    install(store, "pkg/1", fill=fill)
    root = store.install_dir("pkg/1")
    assert differences(root) == []
    write_files(root, {"edited": "2", "grown": "12", "new": "", "__pycache__/a.pyc": ""})
    for name in ("sub/gone", "link", odd):
        (root / name).unlink()
    (root / "link").symlink_to("edited")
    (root / "bin/tool").chmod(0o644)
    assert differences(root) == [
        Difference("bin/tool", "changed", "no longer executable"),
        Difference(odd, "missing"),
        Difference("edited", "changed", "same size, other content"),
        Difference("grown", "changed", "1 -> 2 bytes"),
        Difference("link", "changed", "points to edited, not same"),
        Difference("new", "added"),
        Difference("sub/gone", "missing"),
    ]
