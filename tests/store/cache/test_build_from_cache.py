"""`stoker cache push` and `stoker build --cache`, as a user runs them."""

import pytest

from tests.helpers import STOKER, Site
from tests.store.fixtures import output_of


def recipes(site):
    """Each build adds its name to a tally outside the prefix."""
    count = f"echo %(name)s >> {site.root}/tally"
    site.script("base", count, "mkdir bin", "printf '#!/bin/sh\\necho %(installdir)s' > bin/base", "chmod +x bin/base")
    checks = {"sanity_check_commands": [f"test ! -e {site.root}/spoilt || grep -q top {site.root}/tally"]}
    return site.script("top", count, "ln -s $EBROOTBASE/bin/base run", needs=["base"], **checks)


@pytest.fixture
def second(site):
    """The same recipes and an empty prefix, after the first prefix was built and pushed."""
    site.build(recipes(site))
    output_of(*STOKER, "cache", "push", "--prefix", site.prefix, "--cache", site.root / "cache")
    (site.root / "tally").write_text("")
    other = Site(site.root)
    other.prefix = site.root / "another/longer/prefix"
    return other


def built(site):
    done = site.build("top-1.0.eb", "--cache", site.root / "cache")
    assert output_of(site.installed("top") / "run") == str(site.installed("base"))
    assert site.stoker("verify").returncode == 0
    return (site.root / "tally").read_text().split(), done.output


def test_a_stack_is_restored_and_not_built(second):
    assert built(second)[0] == []


def test_a_damaged_entry_is_reported_and_built_afresh(second):
    next((second.root / "cache").rglob("base/1.0/*.zst")).write_bytes(b"")
    names, output = built(second)
    assert names == ["base"]
    assert "the cache entry is damaged: its archive is cut short" in output


def test_an_entry_that_fails_its_sanity_check_is_built_afresh(second):
    (second.root / "spoilt").touch()
    assert built(second)[0] == ["top"]
