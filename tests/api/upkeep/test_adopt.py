"""`adopt`, on installs that are laid out as `eb` leaves them. test_life.py has the real `eb`."""

import itertools
import shutil

import pytest

from stoker.api.upkeep.adopting import adopt
from stoker.settings import settings_under
from tests.helpers import Site
from tests.store.commit.faults import FINISHED, with_fault


def state_of(prefix):
    paths = (path for folder in ("software", "modules") for path in prefix.glob(f"{folder}/[!.]*/*/**/*"))
    theirs = (path for path in paths if not path.name.startswith("stoker-"))
    return {
        path: (path.stat().st_mode, path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in theirs
    }


def test_it_changes_no_file_and_then_all_commands_cover_the_tree(site, by_eb, run, ask, stale):
    by_eb("low", options="--disable-rpath")
    by_eb("top", needs=["low"], options="--disable-rpath")
    (site.installed("top") / "easybuild").chmod(0o555)
    before = state_of(site.prefix)
    assert ask("adopt", "--dry-run")["adopted"] == ["low/1.0", "top/1.0"]
    assert list(site.prefix.rglob("*stoker*")) == []
    assert ask("adopt", "top")["adopted"] == ["low/1.0", "top/1.0"]
    assert (state_of(site.prefix), ask("adopt")["adopted"], stale()) == (before, [], {})
    assert [step["state"] for step in ask("plan", "top-1.0.eb", "--no-rpath")["steps"]] == ["installed"] * 2
    assert {"name": "stoker:recipe", "value": "top-1.0.eb"} in ask("sbom", "top")["components"][0]["properties"]
    assert run("mark", "--dependency", "*")[0] == 0
    assert ask("gc")["removed"] == []
    assert run("remove", "low/1.0", "--dependents")[0] == 1
    site.script("low", "true")
    assert list(stale()) == ["low/1.0"]
    (site.installed("top") / "marker").write_text("changed")
    assert run("verify")[0] == 1


def test_what_was_built_on_it_stays_current_and_the_cache_restores_it_without_its_log(site, by_eb, ask, stale):
    by_eb("low")
    site.build(site.script("ours", needs=["low"]))
    ask("adopt")
    assert (stale(), ask("plan", "ours-1.0.eb")["steps"][1]["state"]) == ({}, "installed")
    assert site.stoker("cache", "push", "low", "--cache", site.root / "cache").returncode == 0
    site.prefix = site.root / "second"
    assert site.states("low-1.0.eb", "--cache", site.root / "cache") == {"low/1.0": "cached"}
    assert (list(site.prefix.glob("software/**/easybuild-*")), site.stoker("verify").returncode) == ([], 0)


def test_a_persons_files_are_neither_shared_nor_lost(site, by_eb, ask):
    by_eb("low")
    (site.installed("low") / "licence").write_text("ours")
    site.module_file("low").write_text(site.module_file("low").read_text() + 'setenv("SITE", "1")\n')
    assert ask("adopt")["installs"][0]["doubtful"] == ["licence", "easybuild/stoker-module"]
    assert "skipped low/1.0 (licence may" in site.stoker("cache", "push", "--cache", site.root / "cache").stdout
    site.build(site.script("low", "true"))
    [saved] = site.prefix.glob("software/low/.*-saved-*")
    assert ((saved / "licence").read_text(), "SITE" in (saved / "easybuild/stoker-module").read_text()) == (
        "ours",
        True,
    )
    assert (ask("rollback", "low")["stale"], (site.installed("low") / "licence").exists()) == ([], True)


@pytest.mark.parametrize(
    ("facts", "unknown"), [({"cpu": "power9le"}, "CPU"), ({"options": "--hooks='/h.py'"}, "hooks")]
)
def test_what_is_not_known_of_its_build_keeps_it_out_of_caches(by_eb, ask, stale, facts, unknown):
    by_eb("low", **facts)
    assert ask("adopt")["installs"][0]["note"].endswith(unknown)
    assert stale() == {}


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["kill", "full disk"])
def test_every_step_can_fail(site, by_eb, run, ask, fault):
    for step in itertools.count(1):
        site.prefix = site.root / str(step)
        by_eb("low")
        (site.installed("low") / "easybuild").chmod(0o555)
        before, settings = state_of(site.prefix), settings_under(site.prefix, recipes=(site.recipes,))
        status = with_fault(lambda settings=settings: list(adopt(settings, [], print)), step, fault)
        assert ask("list")["modules"][0]["state"] == "installed"
        assert (run("prune")[0], run("verify")[0], state_of(site.prefix)) == (0, 0, before), step
        assert len(list(site.installed("low").glob("easybuild/*stoker*"))) in (0, 3)
        assert (run("adopt")[0], run("verify")[1]) == (0, "1 intact, 0 not\n")
        if status == FINISHED:
            break
    assert step > 10


def test_one_that_cannot_be_adopted_stops_no_other(site, by_eb, run):
    for name in ("bare", "broken", "good"):
        by_eb(name)
    (site.installed("bare") / "easybuild/bare-1.0.eb").unlink()
    (site.installed("broken") / "easybuild/broken-1.0.eb").write_text("name = (")
    status, out, err = run("adopt")
    assert (status, out, err.count("can't be adopted")) == (1, "adopted good/1.0\n", 2)
    shutil.copytree(site.prefix, (copy := Site(site.root / "copy")).prefix, ignore=shutil.ignore_patterns("stoker-*"))
    assert "its module leads to" in run("adopt", "good", "--prefix", copy.prefix)[2]
