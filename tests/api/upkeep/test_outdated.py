"""`outdated`, `build --dependents` and `build --stale`."""

import json
import shutil

import pytest

from stoker.api.upkeep.newer import NewerRecipes
from tests.helpers import Site

PATCH = "--- a/text\n+++ b/text\n@@ -1 +1 @@\n-plain\n+{}\n"


def chain(site, edition="one"):
    site.script("low", f"echo {edition} > edition")
    site.script("mid", "cp $EBROOTLOW/edition .", needs=["low"])
    return site.script("top", "cp $EBROOTMID/edition .", needs=["mid"])


def editions(site):
    return [(site.installed(name) / "edition").read_text().strip() for name in ("low", "mid", "top")]


def test_a_change_is_shown_rebuilt_in_order_and_rolled_back(site, run, ask, stale):
    site.build(chain(site), "--no-rpath", "--hide-deps", "mid")
    assert stale() == {}
    chain(site, "two")
    site.script("low", version="1.10")
    installs = {each["module"]: each for each in ask("outdated")["installs"]}
    assert [name for name, each in installs.items() if each["stale"]] == ["low/1.0"]
    assert installs["low/1.0"]["newer"] == ["low-1.10.eb"]

    (site.recipes / "mid-1.0.eb").unlink()
    (site.installed("top") / "licence").write_text("ours")
    assert site.states("--stale") == {"low/1.0": "passed", "mid/.1.0": "passed", "top/1.0": "passed"}
    assert (editions(site), stale(), (site.installed("top") / "licence").read_text()) == (["two"] * 3, {}, "ours")
    whys = [ask("why", name)["modules"][0] for name in ("low", "mid", "top")]
    assert [(each["reason"], each["manifest"]["options"]["rpath"]) for each in whys] == [
        *[("dependency", False)] * 2,
        ("asked", False),
    ]

    assert ask("rollback", "low/1.0")["stale"] == ["mid/.1.0", "top/1.0"]
    assert (editions(site), sorted(stale())) == (["one", "two", "two"], ["low/1.0", "mid/.1.0", "top/1.0"])

    site.build("low-1.0.eb", "--no-rpath", "--dry-run", "--dependents")
    chain(site, "one")
    site.build("low-1.0.eb", "--no-rpath", "--set-default-module")  # nothing is built
    assert '"low/1.0", "default"' in (site.module_file("low").parent / ".modulerc.lua").read_text()
    run("remove", "top/1.0")
    assert ask("gc")["removed"] == ["mid/.1.0"]
    assert "kept 3 replaced installs" in run("gc")[1]


def test_what_eb_rebuilt_makes_its_dependents_stale(site, by_eb, stale):
    by_eb("low")
    by_eb("theirs", needs=["low"])
    site.build(site.script("ours", needs=["low"]))
    assert stale() == {}
    shutil.rmtree(site.installed("low"))
    by_eb("low")
    assert stale() == {"ours/1.0": ["low/1.0 was rebuilt by eb"], "theirs/1.0": ["low/1.0 was rebuilt after it"]}
    assert site.states("--stale") == {"low/1.0": "installed", "ours/1.0": "passed", "theirs/1.0": "passed"}
    assert stale() == {}


def test_a_rebuild_shows_in_all_that_loads_it_and_was_built_before(site, by_eb, stale):
    by_eb("low")
    by_eb("mid", needs=["low"])
    by_eb("top", needs=["mid"])
    shutil.rmtree(site.installed("low"))
    by_eb("low")
    by_eb("later", needs=["top"])
    assert stale() == {"mid/1.0": ["low/1.0 was rebuilt after it"], "top/1.0": ["low/1.0 was rebuilt after it"]}


def test_an_edit_shows_where_like_installs_spare_reading_the_recipe(site, stale):
    site.build(site.script("a"), site.script("b"))
    site.script("b", "true")
    assert list(stale()) == ["b/1.0"]


def test_a_dependent_keeps_its_amendments_and_stays_read_only(site, stale):
    site.script("low")
    site.build(site.script("top", needs=["low"]), "--try-amend", "modloadmsg=Amended", "--read-only-installdir")
    assert stale() == {}
    site.build(site.script("low", "true"), "--dependents")
    assert (stale(), "Amended" in site.module_file("top").read_text()) == ({}, True)
    assert [site.installed(name).stat().st_mode & 0o200 for name in ("low", "top")] == [0o200, 0]


@pytest.mark.slow
def test_diff_counts_what_a_prefix_takes_from_upstream(site, run, ask):
    upstream, lock = Site(site.root / "upstream"), site.root / "site.lock"
    upstream.build(upstream.script("low"), upstream.script("other"))
    site.script("low")
    site.build(recipe := site.script("ours", needs=["low"]), "--upstream", upstream.prefix)
    run("lock", recipe, "--output", lock)
    assert ask("diff", lock, site.prefix)["same"]
    upstream.build(upstream.script("low", "true"))
    assert [(each["module"], each["change"]) for each in ask("diff", site.prefix, lock)["differences"]] == [
        ("low/1.0", "changed")
    ]


@pytest.mark.slow
def test_a_rebuild_or_a_rollback_upstream_makes_its_dependents_stale(site, stale):
    upstream = Site(site.root / "upstream")
    upstream.build(upstream.script("low"))
    site.build(site.script("ours", needs=["low"]), "--upstream", upstream.prefix)
    assert stale() == {}
    upstream.build(upstream.script("low", "sleep 1"))
    assert stale() == {"ours/1.0": ["low/1.0 was rebuilt upstream"]}
    site.build("--stale")
    assert stale() == {}
    assert upstream.stoker("rollback", "low").returncode == 0
    assert list(stale()) == ["ours/1.0"]


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["EasyBuildMNS", "HierarchicalMNS", "CategorizedModuleNamingScheme"])
def test_a_failure_half_way_is_told_exactly_and_the_same_command_goes_on(site, ask, stale, scheme):
    site.script("low", "mkdir bin && cp /bin/sh bin/old")
    for name in ("good", "bad"):
        site.script(name, 'echo "#!$(echo $EBROOTLOW/bin/*)" > tool && chmod +x tool', needs=["low"])
    site.build("good-1.0.eb", "--module-naming-scheme", scheme)
    site.build("bad-1.0.eb", "--no-rpath")  # so it takes a run of its own
    site.script("low", "mkdir bin && cp /bin/sh bin/new")
    working = (site.recipes / "bad-1.0.eb").read_text()
    site.script("bad", "false", needs=["low"])
    told = json.loads(site.build("low-1.0.eb", "--dependents", "--json", status=1).stdout)
    assert [[each["module"] for each in told[key]] for key in ("broken", "not_rebuilt")] == [["bad/1.0"]] * 2
    (site.recipes / "bad-1.0.eb").write_text(working)
    assert [name for name, state in site.states("low-1.0.eb", "--dependents").items() if state == "passed"] == [
        "bad/1.0"
    ]
    assert (stale(), site.stoker("verify").returncode) == ({}, 0)
    assert len(ask("rollback", "low/1.0", "--dependents")["rolled_back"]) == 3
    assert site.stoker("verify").returncode == 0


@pytest.mark.slow
def test_sparing_the_reading_of_recipes_hides_no_change(site, stale):
    """Each is built alike, so all but the first take the short way."""
    names = ["a", "patched", "amended", "unpinned"]
    (site.recipes / "fix.patch").write_text(PATCH.format("one"))
    for name in names:
        site.script(name, files={"text": "plain\n"}, easyblock="Tarball", patches=["fix.patch"] * (name == "patched"))
    site.script("unpinned", files={"text": "plain\n"}, easyblock="Tarball", checksums=[])
    site.build(*(f"{name}-1.0.eb" for name in names))
    assert stale() == {}
    assert list(stale("--no-rpath")) == [f"{name}/1.0" for name in sorted(names)]
    (site.recipes / "fix.patch").write_text(PATCH.format("two"))
    site.tarball("unpinned", {"text": "other\n"})
    site.build(site.script("amended", "true", files={"text": "plain\n"}, easyblock="Tarball"), "--module-only")
    assert sorted(stale()) == ["amended/1.0", "patched/1.0", "unpinned/1.0"]


@pytest.mark.slow
def test_a_rebuild_does_not_drop_what_the_site_gave_the_first_build(site):
    (footer := site.root / "footer.lua").write_text('setenv("SITE", "1")\n')
    site.build(chain(site), "--modules-footer", footer)
    chain(site, "two")
    assert "--modules-footer, which this run lacks" in site.build("--stale", status=1).output
    assert editions(site) == ["one"] * 3


@pytest.mark.parametrize(
    ("module", "newer"),
    [
        ("z/1.9-GCCcore-12.2.0", ["z-1.10-GCCcore-12.2.0.eb", "z-2.0-GCCcore-13.2.0.eb"]),
        ("z/2.0rc1-GCCcore-13.2.0", ["z-2.0-GCCcore-13.2.0.eb"]),
        ("z/1.9-GCCcore-12.2.0-CUDA-11.8.0", ["z-3.0-GCCcore-12.2.0-CUDA-12.1.1.eb"]),
        ("z/.1.9", ["z-1.11.eb"]),
        ("z/1.11", []),
    ],
)
def test_a_newer_recipe_has_a_higher_version_in_the_same_line(module, newer):
    files = ["z-1.10-GCCcore-12.2.0.eb", "z-2.0-GCCcore-13.2.0.eb", "z-4.0-GCCcore-11.3.0.eb", "z-1.11.eb"]
    files += ["z-3.0-GCCcore-12.2.0-CUDA-12.1.1.eb", "z-ng-5.0.eb", "z-1.9-GCCcore-13.2.0.eb"]
    assert NewerRecipes(files).than(module) == newer
