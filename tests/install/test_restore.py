"""`build --cache`."""

import pytest


@pytest.fixture
def pushed(site):
    """Two packages in a cache, and an empty prefix of another length."""
    tool = "mkdir bin && printf '#!/bin/sh\\necho %(installdir)s\\n' > bin/where && chmod +x bin/where"
    checks = [f"where && test ! -e {site.root}/broken-once || (rm {site.root}/broken-once; false)"]
    site.script("base", tool, f"echo x >> {site.root}/builds", files={"a": ""}, sanity_check_commands=checks)
    top = site.script("top", needs=["base"])
    site.build(top)
    done = site.stoker("cache", "push", "--cache", site.root / "cache")
    assert done.returncode == 0, done.output
    site.prefix = site.root / "a-longer-prefix"
    return [top, "--cache", site.root / "cache"]


def test_restores_and_relocates_without_sources(site, pushed, mode):
    (site.sources / "base-1.0.tar.gz").unlink()
    assert site.states(*pushed, mode) == {"base/1.0": "cached", "top/1.0": "cached"}
    assert site.stoker("run", "top", "--", "where").stdout == f"{site.installed('base')}\n"
    assert (site.root / "builds").read_text() == "x\n"
    assert site.stoker("verify").returncode == 0
    assert "Nothing to build" in site.build(*pushed).stdout


def test_a_damaged_entry_is_reported_and_built_afresh(site, pushed):
    (archive,) = (file for file in (site.root / "cache").rglob("*.zst") if "base" in file.parts)
    archive.write_bytes(archive.read_bytes()[:-20])
    done = site.build(*pushed)
    assert "damaged" in done.output
    assert (site.root / "builds").read_text() == "x\nx\n"


def test_a_restored_install_that_fails_its_checks_is_built_afresh(site, pushed):
    (site.root / "broken-once").touch()
    assert site.states(*pushed) == {"base/1.0": "passed", "top/1.0": "cached"}


def test_rebuild_passes_the_cache_by(site, pushed):
    assert site.states(*pushed, "--rebuild") == {"base/1.0": "cached", "top/1.0": "passed"}


def test_what_was_built_on_one_upstream_is_not_restored_on_another(site):
    low, top = site.script("low"), site.script("top", "echo $EBROOTLOW > seen", needs=["low"])
    cache = ("--cache", site.root / "cache")
    for place in ("a", "b"):
        site.build(low, "--prefix", site.root / place)
    site.build(top, "--upstream", site.root / "a/modules/all")
    site.stoker("cache", "push", *cache)
    for place, state in (("a", "cached"), ("b", "passed")):
        site.prefix = site.root / f"on-{place}"
        assert site.states(top, "--upstream", site.root / place / "modules/all", *cache)["top/1.0"] == state
        assert (site.installed("top") / "seen").read_text() == f"{site.root}/{place}/software/low/1.0\n"
