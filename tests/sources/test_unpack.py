import bz2
import contextlib
import gzip
import lzma
import os
import random
import shutil
import stat
import struct
import tarfile
import zipfile
import zlib

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from stoker.errors import InputError, StokerError
from stoker.sources.archives import tree
from stoker.sources.unpack import unpack
from tests.sources.samples import BODY, PAGE, entry, files_in, hard_link, need, put, run, symlink, tar

PACKAGE = tar(entry("foo-1/configure", b"#!/bin/sh\n", mode=0o755), entry("foo-1/src/a.c", b"int a;\n"))


@pytest.fixture
def build(tmp_path):
    return tmp_path / "my build"


@pytest.fixture
def unpacked(tmp_path, build):
    def go(data, name="x.tar", extract_cmd=None, options=""):
        return unpack(
            put(tmp_path / "my sources" / name, data), build, extract_cmd=extract_cmd, options=options, run=run
        )

    return go


@pytest.fixture
def outside(tmp_path):
    """A folder that must come through untouched."""
    victim = put(tmp_path / "outside/victim", b"safe")
    before = snapshot(victim.parent)
    yield victim.parent
    assert snapshot(victim.parent) == before


def snapshot(folder):
    def facts(path):
        status = path.lstat()
        if path.is_symlink():
            return os.readlink(path)
        return "folder" if path.is_dir() else (status.st_mode, status.st_mtime, status.st_nlink, path.read_bytes())

    return {str(path.relative_to(folder)): facts(path) for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("ending", "compress"),
    [
        ("tar", bytes),
        ("tar.gz", gzip.compress),
        ("TGZ", lambda data: gzip.compress(data[:700]) + gzip.compress(data[700:]) + b"padding"),
        ("crate", gzip.compress),
        ("tar.bz2", bz2.compress),
        ("tbz", bz2.compress),
        ("txz", lzma.compress),
        ("tar.zst", zstandard.compress),
        ("tar.gz", bytes),
    ],
)
@pytest.mark.parametrize("programs", [True, False], ids=["host's programs", "none"])
def test_tar_archives(unpacked, build, monkeypatch, ending, compress, programs):
    monkeypatch.setattr("stoker.sources.archives.compression._WORTH_A_PROCESS", 0)
    if not programs:
        monkeypatch.setenv("PATH", "")
    folder = unpacked(compress(PACKAGE), f"foo.{ending}")
    assert (folder, files_in(folder)) == (build / "foo-1", ["configure", "src/a.c"])
    assert os.access(folder / "configure", os.X_OK)
    assert (folder / "src/a.c").stat().st_mtime == 1_000_000_000


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("x.tar.Z", "compress -c < <(tar -c foo-1) > ../x.tar.Z"),
        ("x.zip", "zip -qry ../x.zip ."),
        ("x.jar", "zip -qry ../x.jar ."),
        ("x.7z", "bsdtar --format 7zip -cf ../x.7z foo-1"),
        ("x.iso", "bsdtar --format iso9660 --options rockridge=strict -cf ../x.iso foo-1"),
        ("x.deb", "dpkg-deb --nocheck -b . ../x.deb"),
    ],
)
def test_archives_made_by_other_programs(tmp_path, unpacked, name, command):
    need(command.split()[0])
    original = unpack(put(tmp_path / "x.tar", PACKAGE), tmp_path / "original", run=run)
    (original / "link").symlink_to("src/a.c")
    if name == "x.deb":
        put(original.parent / "DEBIAN/control", b"Package: x\nVersion: 1\nArchitecture: all\n")
    run(command, original.parent)
    assert snapshot(unpacked((tmp_path / name).read_bytes(), name)) == snapshot(original)


def test_a_zip_from_windows(tmp_path, unpacked):
    with zipfile.ZipFile(tmp_path / "x.zip", "w") as archive:
        member = zipfile.ZipInfo("top\\dir\\é.c")
        member.create_system = 0
        archive.writestr(member, "x")
        archive.writestr("top/b", "y")
    assert files_in(unpacked((tmp_path / "x.zip").read_bytes(), "x.zip")) == ["b", "dir/é.c"]


def test_a_zip_with_names_in_two_encodings(tmp_path, unpacked):
    legacy, member = "说明".encode("gbk"), zipfile.ZipInfo("XXXX")
    field = struct.pack("<BI", 1, zlib.crc32(legacy)) + "说明".encode()
    member.extra = struct.pack("<HH", 0x7075, len(field)) + field
    with zipfile.ZipFile(tmp_path / "x.zip", "w") as archive:
        archive.writestr(member, "x")
    assert files_in(unpacked((tmp_path / "x.zip").read_bytes().replace(b"XXXX", legacy), "x.zip")) == ["说明"]


def test_single_files(unpacked, build):
    for name, compress in {"a.gz": gzip.compress, "b.bz2": bz2.compress, "c.xz": lzma.compress, "d.run": bytes}.items():
        assert unpacked(compress(b"text"), name) == build
    assert {path.name: path.read_bytes() for path in build.iterdir()} == dict.fromkeys(
        ["a", "b", "c", "d.run"], b"text"
    )


def test_a_recipes_own_command_and_options(unpacked, build):
    assert unpacked(PACKAGE, options="--strip-components=1 ") == build
    unpacked(PACKAGE, options="--transform=s/foo-1/bar/ --exclude=*.c")
    unpacked(b"x", "it's.c", extract_cmd="cp %s 100%%.c")
    unpacked(b"touch $1", "x.run", extract_cmd="sh %s", options="made")
    assert files_in(build) == ["100%.c", "bar/configure", "configure", "made", "src/a.c"]


def test_a_sparse_file(tmp_path, unpacked):
    run("truncate -s 1M holes && echo end >> holes && tar -cSf sparse.tar holes", tmp_path)
    assert (unpacked((tmp_path / "sparse.tar").read_bytes()) / "holes").read_bytes() == bytes(1 << 20) + b"end\n"


@pytest.mark.parametrize(
    ("archives", "folders"),
    [
        ([["a/b/c/f"]], ["a/b/c"]),
        ([["./a/f", ".hidden/f", "._a"]], ["a"]),
        ([["f"]], ["."]),
        ([["a/f"], ["b/f"]], ["a", "."]),
        ([["a/f"], ["a/g"]], ["a", "a"]),
    ],
)
def test_the_start_folder(unpacked, build, archives, folders):
    assert [unpacked(tar(*map(entry, names))) for names in archives] == [build / folder for folder in folders]


names = st.lists(st.sampled_from(["a", "b c", "é", "l" * 70]), min_size=1, max_size=3).map("/".join)


@given(
    files=st.dictionaries(
        names,
        st.tuples(st.integers(0, 1100), st.sampled_from([0o644, 0o755, 0o400]), st.integers(-9, 2**33)),
        min_size=1,
    ),
    format=st.sampled_from([tarfile.GNU_FORMAT, tarfile.PAX_FORMAT]),
)
def test_the_result_is_that_of_tar(tmp_path_factory, files, format):
    folder = tmp_path_factory.mktemp("tar")
    entries = [entry(f"{name}.f", b"x" * size, mode=mode, mtime=mtime) for name, (size, mode, mtime) in files.items()]
    first = entries[0][0].name
    put(folder / "x.tar", tar(*entries, symlink("soft", first), hard_link("hard", first), format=format))
    run("mkdir real && tar -xf x.tar --no-same-permissions -C real", folder)
    unpack(folder / "x.tar", folder / "ours", run=run)
    assert snapshot(folder / "ours") == snapshot(folder / "real")


def test_odd_but_harmless_entries(unpacked, build):
    links = {
        "dangling": "nowhere",
        "system": "/usr/share/automake/install-sh",
        "up": "../../x",
        "loop": "loop",
        "lib64": "lib",
    }
    unpacked(
        tar(
            entry("lib", type=tarfile.DIRTYPE, mode=0o555),
            *(symlink(*item) for item in links.items()),
            entry("lib64/through", mode=0o4755),
            entry("twice", b"1", mode=0o444),
            entry("twice", b"2"),
            entry("pipe", type=tarfile.FIFOTYPE),
        )
    )
    assert {name: os.readlink(build / name) for name in links} == links
    assert not (build / "lib/through").stat().st_mode & stat.S_ISUID
    assert (build / "lib").stat().st_mode & stat.S_IWUSR
    assert (build / "twice").read_bytes() == b"2"
    assert not (build / "pipe").exists()


@pytest.mark.parametrize(
    "archives",
    [
        lambda out: [[entry("../outside/new")]],
        lambda out: [[entry("a/../../outside/victim")]],
        lambda out: [[symlink("l", out), entry("l/victim")]],
        lambda out: [[symlink("l", "../outside")], [entry("l/sub/new")]],
        lambda out: [[symlink("here", "."), symlink("l", "here/.."), entry("l/outside/new")]],
        lambda out: [[entry("d", type=tarfile.DIRTYPE), symlink("d", out), entry("d/new")]],
        lambda out: [[hard_link("h", out / "victim")]],
        lambda out: [[hard_link("h", "../outside/victim")]],
        lambda out: [[symlink("l", out), hard_link("h", "l/victim")]],
    ],
)
def test_ways_out_are_refused(unpacked, outside, archives):
    *earlier, last = archives(outside)
    for entries in earlier:
        unpacked(tar(*entries))
    with pytest.raises(InputError, match="refusing to unpack it"):
        unpacked(tar(*last))


def test_absolute_names_and_links_in_the_way_stay_inside(unpacked, build, outside):
    unpacked(tar(*(symlink(name, outside / "victim") for name in ("f", "g", "i.sh")), symlink("d", outside)))
    unpacked(tar(entry(f"{outside}/victim", b"x"), entry("f", b"x"), entry("d", type=tarfile.DIRTYPE), entry("d/new")))
    unpacked(gzip.compress(b"x"), "g.gz")
    unpacked(b"x", "i.sh")
    assert [(build / name).read_bytes() for name in ("f", "g", "i.sh", str(outside / "victim")[1:])] == [b"x"] * 4


def test_a_zip_has_no_way_out_either(tmp_path, unpacked, outside):
    unpacked(tar(symlink("l", outside)))
    for name in ("../outside/new", "l/new"):
        with zipfile.ZipFile(tmp_path / "x.zip", "w") as archive:
            archive.writestr(name, "x")
        with pytest.raises(InputError, match="leads out"):
            unpacked((tmp_path / "x.zip").read_bytes(), "x.zip")


def test_a_planted_link_is_closed_to_a_recipes_command(unpacked, build, outside):
    unpacked(tar(symlink("a/l", outside)))
    with pytest.raises(StokerError):
        unpacked(tar(entry("a/l/new")), extract_cmd="tar -xf %s")
    unpacked(tar(entry("a/new")), extract_cmd="tar -xf %s && mv a b")
    assert (build / "b/l").readlink() == outside


paths = st.lists(st.sampled_from(["a", "b", "outside", "victim", "."]), min_size=1, max_size=3).map("/".join)
targets = st.lists(st.sampled_from(["..", "..", "a", "b", ".", "outside", "victim"]), min_size=1, max_size=3).map(
    "/".join
)
folders = st.builds(lambda name: entry(name, type=tarfile.DIRTYPE), paths)
anything = (
    st.builds(entry, paths, st.just(b"x")) | st.builds(symlink, paths, targets) | st.builds(hard_link, paths, paths)
)


@given(archives=st.lists(st.lists(anything | folders, max_size=5), max_size=4))
def test_no_mix_of_links_writes_outside(tmp_path_factory, archives):
    top = tmp_path_factory.mktemp("links")
    put(top / "1/2/3/outside/victim", b"safe")
    archive = tmp_path_factory.getbasetemp() / "links.tar"
    before = snapshot(top)
    for entries in archives:
        with contextlib.suppress(InputError):
            unpack(put(archive, tar(*entries)), top / "1/2/3/build", run=run)
    shutil.rmtree(top / "1/2/3/build", ignore_errors=True)
    assert snapshot(top) == before


def test_a_huge_file_is_refused_by_its_header(unpacked, build):
    with pytest.raises(InputError, match=r"more than 1\.0 GiB"):
        unpacked(entry("huge", size=1 << 40)[0].tobuf(tarfile.GNU_FORMAT))
    assert files_in(build) == []


def test_the_limits_hold_for_every_format(tmp_path, unpacked, monkeypatch):
    monkeypatch.setattr(tree, "MAX_ENTRIES", 10)
    monkeypatch.setattr(tree, "MAX_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "x.zip", "w") as archive:
        for number in range(11):
            archive.writestr(str(number), "")
    for name, data, message in [
        ("x.tar", tar(*(entry(str(number)) for number in range(11))), "more than 10 entries"),
        ("y.tar", tar(entry("d/" * 11 + "f")), "more than 10 entries"),
        ("x.zip", (tmp_path / "x.zip").read_bytes(), "more than 10 entries"),
        ("x.gz", gzip.compress(bytes(1001)), "unpacks to more than"),
    ]:
        with pytest.raises(InputError, match=message):
            unpacked(data, name)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("x.tar.gz", PAGE, "it is a web page"),
        ("x.zip", PAGE, "it is a web page"),
        ("x.gz", PAGE, "it is a web page"),
        ("x.tar.gz", b"", "it is empty"),
        ("x.tar.gz", BODY[:-4], "ended before"),
        ("x.tar.gz", BODY[:9000] + b"x" + BODY[9001:], "CRC"),
        ("x.tar", PACKAGE[:515], "cut short"),
        ("x.tar", PACKAGE[:1100], "cut short"),
        ("x.tar", b"junk" * 999, "no valid tar header"),
        ("x.tar", PACKAGE[:1024] + b"junk" * 999, "no valid tar header"),
        ("x.tar", entry("l", type=tarfile.GNUTYPE_LONGNAME, size=1 << 32)[0].tobuf(), "no valid tar header"),
        ("x.c", b"int x;", "extract_cmd"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_archives_are_explained(unpacked, name, data, message):
    with pytest.raises(InputError, match=message):
        unpacked(data, name)


@pytest.mark.parametrize("name", ["x.tar", "x.zip"])
def test_damage_anywhere_gives_no_traceback(tmp_path, unpacked, name):
    with zipfile.ZipFile(tmp_path / "x.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("é/a", "text" * 9)
    whole = (
        (tmp_path / name).read_bytes() if name == "x.zip" else tar(entry("é" * 99), format=tarfile.PAX_FORMAT)[:1536]
    )
    chance = random.Random(1)
    refused = 0
    for _ in range(400):
        data = bytearray(whole + bytes(1024 * (name == "x.tar")))
        data[chance.randrange(len(whole))] = chance.choice(b"\0\xff\x80 19-x")
        try:
            unpacked(data, name)
        except StokerError:
            refused += 1
    assert refused > 50
