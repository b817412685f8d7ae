"""A secret that a build is given stays in no file and no output."""

import zstandard

SECRET = "made-up0123456789"
IN_TWO_WRITES = 'printf %s "${A_TOKEN:0:7}"; sleep 0.05; echo "${A_TOKEN:7}"'


def files_with_secret(folder):
    def content(path):
        data = path.read_bytes()
        return zstandard.ZstdDecompressor().decompressobj().decompress(data) if path.suffix == ".zst" else data

    return [path for path in folder.rglob("*") if path.is_file() and SECRET.encode() in content(path)]


def test_a_failed_build_and_its_resumption(site, monkeypatch):
    monkeypatch.setenv("A_TOKEN", SECRET)
    gate = site.root / "gate"
    recipe = site.script("a", IN_TWO_WRITES, f'test -e {gate} || {{ echo "error: $A_TOKEN is refused"; false; }}')
    words = [recipe, "--keep-env", "A_TOKEN"]
    done = site.build(*words, "--json", status=1)
    assert "[removed] is refused" in done.stdout
    assert "\n[removed]\n" in site.log("a")
    assert SECRET not in done.output
    assert files_with_secret(site.prefix) == []
    assert [folder.stat().st_mode & 0o077 for folder in (site.prefix / "build").iterdir()] == [0]

    assert site.stoker("shell", *words, "--", "printenv", "A_TOKEN").stdout.endswith(f"{SECRET}\n")
    gate.touch()
    site.build(*words, "--resume")
    assert files_with_secret(site.prefix) == []
