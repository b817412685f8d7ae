import hashlib
import io
import json
import os
import tarfile
import time

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from stoker.errors import InputError
from stoker.store import formats, layout, manifest, recording
from stoker.store.cache import keys
from stoker.store.cache.archive import Packed, unpack
from stoker.store.cache.contents import holdings
from stoker.store.cache.entry import CacheError, DamagedEntryError
from stoker.store.cache.fitness import obstacle, target_of
from stoker.store.cache.places import place_for
from stoker.store.cache.restore import BinaryCache
from stoker.store.inventory import differences
from stoker.store.manifest import Machine
from stoker.system.atomic import DRAFT_SUFFIX
from tests.store.cache.caching import push_all, restore
from tests.store.fixtures import call, install, install_as_easybuild, need, spec_of, store_at, tree, write_files


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def key(tmp_path):
    keys.generate(tmp_path / "key")
    return keys.SigningKey(tmp_path / "key")


def only(cache, pattern):
    [file] = cache.rglob(pattern)
    return file


def test_a_round_trip(store, cache, tmp_path):
    def fill(root):
        write_files(root, {"bin/tool": "x", os.fsdecode(b"caf\xe9"): "y", f"{'long' * 50}/{'name' * 50}": ""})
        (root / "empty").mkdir()
        (root / "link").symlink_to("/usr/bin/env")
        os.link(root / "bin/tool", root / "twin")

    spec = install(store, "c++/1", fill=fill, requested=False)
    write_files(store.install_dir("c++/1"), {"licence": "ours alone"})
    assert [result.state for _ in range(2) for result in push_all(store, cache)] == ["pushed", "present"]
    other = restore(replace(spec, requested=True), tmp_path / "other", tmp_path / "no cache", cache)
    root, restored = other.install_dir("c++/1"), other.manifest("c++/1")
    assert tree(root) == [path for path in tree(store.install_dir("c++/1")) if path != "licence"]
    assert differences(root) == []
    assert (root / "twin").samefile(root / "bin/tool")
    assert (restored.key, restored.restored_from, restored.requested) == ("one", str(cache), True)
    assert str(store.settings.prefix) not in other.module_file("c++/1").read_text()


def test_another_key_or_other_module_names_miss(store, cache, tmp_path):
    install(store, "pkg/1", needs=["dep/1"])
    push_all(store, cache)
    assert restore(spec_of("pkg/1", "two", needs=["dep/1"]), tmp_path, cache) == []
    assert "other names of modules" in restore(spec_of("pkg/1", needs=[need("dep/.1")]), tmp_path, cache)[0]


def test_push_takes_only_what_is_as_stoker_built_it(store, cache, capsys):
    for module in ("edited/1", "good/1"):
        install(store, module)
    install_as_easybuild(store, "eb/1")
    write_files(store.install_dir("edited/1"), {"edition": "two"})
    status, text, _ = call(capsys, "cache", "push", "--prefix", store.settings.prefix, "--cache", cache, "--json")
    assert [(row["module"], row["state"]) for row in json.loads(text)["modules"]] == [
        ("eb/1", "skipped"),
        ("edited/1", "refused"),
        ("good/1", "pushed"),
    ]
    assert (status, only(cache, "*.json").parent.parent.name) == (1, "good")


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda file: file.unlink(), "is missing"),
        (lambda file: file.write_bytes(file.read_bytes()[:-1]), "is cut short"),
        (lambda file: file.write_bytes(file.read_bytes()[::-1]), "does not match its SHA-256"),
        (lambda file: file.write_bytes(file.read_bytes() + b"!"), "does not match its SHA-256"),
    ],
)
def test_a_damaged_archive_is_reported_and_healed_by_the_next_push(store, cache, tmp_path, damage, reason):
    spec = install(store, "pkg/1")
    push_all(store, cache)
    damage(only(cache, "*.zst"))
    with pytest.raises(DamagedEntryError, match=f"its archive {reason}"):
        restore(spec, tmp_path / "other", cache)
    assert tree(tmp_path / "other") == []
    assert push_all(store, cache)[0].state == "pushed"
    assert restore(spec, tmp_path / "other", cache).installed("pkg/1")


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "is damaged"),
        (b"<html>Sign in</html>", "is damaged"),
        (b'{"format": 1, "record": {"module": 1}}', "is damaged"),
        (b" " * (2 << 20), "over 1 MiB"),
        (b'{"format": 2}', "has format 2"),
    ],
    ids=range(5),
)
def test_a_record_that_cant_be_read_is_reported(store, cache, tmp_path, content, reason):
    spec = install(store, "pkg/1")
    push_all(store, cache)
    only(cache, "*.json").write_bytes(content)
    assert reason in restore(spec, tmp_path, cache)[0]


def test_with_trusted_keys_only_what_they_signed_is_taken(store, cache, tmp_path, key):
    spec, stranger = install(store, "pkg/1"), keys.generate(tmp_path / "stranger")
    push_all(store, cache)
    assert restore(spec, tmp_path / "a", cache, trusted_keys=(key.public,)) == ["the cache entry is not signed"]
    assert push_all(store, cache, key)[0].state == "pushed"
    assert "not a trusted key" in restore(spec, tmp_path / "a", cache, trusted_keys=(stranger,))[0]
    assert restore(spec, tmp_path / "a", cache, trusted_keys=(stranger, str(tmp_path / "key.pub"))).installed("pkg/1")
    record = only(cache, "*.json")
    record.with_name("two.json").write_text(record.read_text())
    assert "describes another build" in restore(replace(spec, key="two"), tmp_path / "b", cache)[0]
    record.write_text(record.read_text().replace('"members":', '"members":1'))
    assert "changed after it was signed" in restore(spec, tmp_path / "b", cache, trusted_keys=(key.public,))[0]


def test_keys(tmp_path, key, capsys):
    assert (tmp_path / "key").stat().st_mode & 0o777 == 0o600
    assert call(capsys, "cache", "keygen", tmp_path / "key")[0] == 2
    assert keys.SigningKey(tmp_path / "key").public == key.public
    (tmp_path / "keys").write_bytes(f"\ufeff# the site's keys\r\n\r\n {key.public} build node\r\n".encode())
    assert keys.trusted([str(tmp_path / "keys")]) == {key.public}
    with pytest.raises(InputError, match=r"key:1: a trusted key is not a public key"):
        keys.trusted([str(tmp_path / "key")])
    with pytest.raises(InputError, match="not a private Ed25519 key"):
        keys.SigningKey(tmp_path / "key.pub")


@pytest.mark.parametrize(
    ("optarch", "cpu", "fits"),
    [
        ("", "zen3", True),
        ("", "zen4", True),
        ("", "zen2", False),
        ("", "icelake", False),
        ("GENERIC", "nehalem", True),
        ("GCC:GENERIC;Intel:xHost", "nehalem", False),
        ("-march=x86-64-v3", "haswell", True),
        ("march=x86-64-v3", "nehalem", False),
        ("-march=haswell -mavx512f", "haswell", False),
    ],
)
def test_what_runs_a_binary_from_a_zen3(store, optarch, cpu, fits):
    install(store, "pkg/1")
    built_on = Machine(architecture="x86_64", cpu="zen3")
    target = target_of(replace(store.manifest("pkg/1"), machine=built_on, options={"optarch": optarch}))
    assert (obstacle(target, built_on, Machine(cpu=cpu)) is None) == fits


@pytest.mark.parametrize(
    ("facts", "reasons"),
    [
        ({"cpu": "future9"}, ["built for the CPU future9"]),
        ({"libc": "glibc 9.1"}, ["glibc 9.1"]),
        ({"system": "os 1"}, []),
    ],
)
def test_a_binary_from_a_newer_machine_is_never_restored(store, cache, tmp_path, monkeypatch, facts, reasons):
    newer = replace(manifest.this_machine(), **facts)
    with monkeypatch.context() as patch:
        patch.setattr(recording, "this_machine", lambda: newer)
        spec = install(store, "pkg/1")
    push_all(store, cache)
    assert all(wanted in given for wanted, given in zip(reasons, restore(spec, tmp_path, cache), strict=True))


def test_each_kind_of_cpu_gets_an_entry_and_older_machines_replace_newer(cache, tmp_path, monkeypatch):
    real = manifest.this_machine()

    def push_from(cpu, libc="glibc 2.17"):
        monkeypatch.setattr(recording, "this_machine", lambda: replace(real, cpu=cpu, libc=libc))
        store = store_at(tmp_path / cpu / libc[-2:])
        install(store, "pkg/1")
        return push_all(store, cache)[0].state

    def restored_on(cpu):
        monkeypatch.setattr(BinaryCache, "_machine", replace(real, cpu=cpu, libc="glibc 2.17"))
        store = restore(spec_of("pkg/1"), tmp_path / "on" / cpu, cache)
        return store if isinstance(store, list) else store.manifest("pkg/1").machine.cpu

    pushes = [("zen3", "glibc 2.18"), ("zen3",), ("icelake",), ("icelake",), ("zen4",)]
    assert [push_from(*machine) for machine in pushes] == ["pushed", "pushed", "pushed", "present", "present"]
    assert [restored_on(cpu) for cpu in ("zen4", "sapphirerapids")] == ["zen3", "icelake"]
    assert "built for the CPU zen3" in restored_on("haswell")[0]
    assert [holding.problem for holding in holdings(place_for(str(cache)))] == ["", ""]


def test_a_push_from_a_longer_prefix_replaces_an_entry_that_cant_grow(cache, tmp_path, key):
    def push_from(prefix, key=None):
        store = store_at(tmp_path / prefix)
        install(store, "pkg/1", fill=lambda root: write_files(root, {"db": f"\0{store.install_dir('pkg/1')}"}))
        return push_all(store, cache, key)[0].state

    assert [push_from("a"), push_from("longer"), push_from("bb")] == ["pushed", "pushed", "present"]
    assert restore(spec_of("pkg/1"), tmp_path / "other", cache).installed("pkg/1")
    assert [push_from("c", key), push_from("longer-but-unsigned")] == ["pushed", "present"]


def test_a_module_file_that_eb_wrote_is_restored_as_it_was(store, cache, tmp_path):
    spec, root = install(store, "pkg/1"), store.install_dir("pkg/1")
    text = 'family("mpi")\nif mode() == "load" then setenv("DATA", "{}/data") end\n'
    by_eb = formats.encode(replace(store.manifest("pkg/1"), builder="eb")).decode()
    write_files(root, {layout.MODULE_COPY: text.format(root), layout.MANIFEST: by_eb})
    push_all(store, cache)
    other = restore(spec, tmp_path / "other", cache)
    assert other.module_file("pkg/1").read_text() == text.format(other.install_dir("pkg/1"))
    with pytest.raises(CacheError, match="other syntax"):
        restore(spec, tmp_path / "third", cache, module_syntax="Tcl")


def test_prune_drops_what_is_damaged_and_then_the_least_recently_used(store, cache, tmp_path, capsys):
    specs = [
        install(store, f"{name}/1", fill=lambda root: (root / "x").write_bytes(os.urandom(9999))) for name in "abcd"
    ]
    push_all(store, cache)
    for age, name in enumerate("dcba", 1):
        os.utime(only(cache, f"{name}/1/*.json"), (0, time.time() - age * 86400))
    restore(specs[0], tmp_path / "other", cache)
    only(cache, "d/1/*.zst").write_bytes(b"")
    old, under_way = (f"installs/system/e/1/.{digit * 16}{DRAFT_SUFFIX}" for digit in "01")
    theirs = ["installs/theirs.json", "jobs/theirs.json", "jobs/theirs.tar.zst", "other/theirs.json"]
    write_files(cache, dict.fromkeys([old, under_way, *theirs], ""))
    for path in (old, *theirs):
        os.utime(cache / path, (0, 0))

    def prune(*options):
        text = call(capsys, "cache", "prune", "--cache", cache, "--json", *options)[1]
        return [entry.get("module", entry["path"]) for entry in json.loads(text)["deleted"]]

    assert call(capsys, "cache", "list", "--cache", cache, "--verify")[0] == 1
    assert prune("--older-than", "1.5", "--dry-run") == ["d/1", "c/1", "b/1", old]
    assert prune("--max-size", "30K") == ["d/1", "b/1", old]
    status, text, _ = call(capsys, "cache", "list", "--cache", cache, "--verify")
    assert (status, [line.split()[0] for line in text.splitlines()]) == (0, ["ENTRY", "a/1", "c/1", "2"])
    assert prune("--max-size", "0") == ["a/1", "c/1"]
    assert [path for path in tree(cache) if (cache / path).is_file()] == [under_way, *theirs]


def test_a_pipelines_entries_count_too(cache, capsys):
    old, new = "jobs/" + "0" * 64, "jobs/" + "1" * 64
    archive = f"{old}.{hashlib.sha256(b'outputs').hexdigest()[:16]}.tar.zst"
    write_files(cache, {f"{old}.json": "{}", archive: "outputs", f"{new}.json": "{}"})
    os.utime(cache / f"{old}.json", (0, 0))
    assert call(capsys, "cache", "list", "--cache", cache, "--verify")[0] == 0
    write_files(cache, {archive: "spoiled"})
    assert call(capsys, "cache", "list", "--cache", cache, "--verify")[0] == 1
    assert (
        call(capsys, "cache", "prune", "--cache", cache, "--max-size", "10")[1]
        == "deleted job 000000000000 (9 B)\n1 left, 2 B\n"
    )
    assert tree(cache) == ["jobs", f"{new}.json"]


def archive_of(members):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as tar:
        for name, kind, target in members:
            member = tarfile.TarInfo(name)
            member.type, member.linkname, member.mode, member.size = kind, target, 0o4777, kind == tarfile.REGTYPE
            tar.addfile(member, io.BytesIO(b"!"))
    limits = Packed(len(members), sum(kind == tarfile.REGTYPE for _, kind, _ in members))
    return io.BytesIO(zstandard.compress(content.getvalue())), limits


PATHS = st.sampled_from(["a", "b", "a/b", "a/keep", "..", "../keep", "a/../../keep", "TOP", "TOP/keep", "."])
KINDS = st.sampled_from([tarfile.REGTYPE, tarfile.DIRTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.CHRTYPE])


@given(members=st.lists(st.tuples(PATHS, KINDS, PATHS), min_size=1, max_size=4))
def test_unpacking_stays_inside_its_folder(tmp_path_factory, members):
    top = tmp_path_factory.mktemp("top")
    write_files(top, {"keep": "safe"})
    (top / "into").mkdir()
    archive, limits = archive_of(
        [(a.replace("TOP", str(top)), kind, b.replace("TOP", str(top))) for a, kind, b in members]
    )
    try:
        unpack(archive, top / "into", limits)
    except DamagedEntryError as error:
        assert "damaged" in error.cause
    assert (sorted(os.listdir(top)), (top / "keep").read_text(), (top / "keep").stat().st_nlink) == (
        ["into", "keep"],
        "safe",
        1,
    )


@pytest.mark.parametrize(
    ("members", "reason"),
    [
        ([("a", tarfile.SYMTYPE, ".."), ("a/x", tarfile.REGTYPE, "")], "would lie outside"),
        ([("a", tarfile.SYMTYPE, "../x"), ("a", tarfile.REGTYPE, "")], "twice"),
        ([("a", tarfile.REGTYPE, ""), ("b", tarfile.REGTYPE, "")], "more than its record says"),
    ],
)
def test_unpacking_names_what_is_wrong(tmp_path, members, reason):
    with pytest.raises(DamagedEntryError, match=reason):
        unpack(archive_of(members)[0], tmp_path, Packed(2, 1))
    assert not [path for path in tmp_path.iterdir() if path.lstat().st_mode & 0o4000]


@pytest.mark.parametrize("words", [["push"], ["list", "--cache", "nosuch://x"], ["prune", "--cache", __file__]])
def test_a_cache_that_cant_be_one_is_bad_input(capsys, words, open_folder, monkeypatch):
    monkeypatch.setenv("STOKER_PREFIX", str(store_at(open_folder).settings.prefix))
    status, _, errors = call(capsys, "cache", *words)
    assert (status, "cache" in errors or "URL" in errors) == (2, True)
