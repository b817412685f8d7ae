import json


def check(site, *words, status):
    done = site.stoker("check", "--recipes", site.recipes, "--sources", site.sources, "--json", *words)
    assert done.returncode == status, done.output
    return json.loads(done.stdout)["problems"]


def test_the_tree_shows_what_a_real_build_left(site):
    site.build(site.script("base"))
    site.script("lib", needs=["base"])
    site.script("tool", needs=["base"])
    app = site.script("app", needs=["lib", "tool"])
    assert site.stoker("plan", app).stdout.splitlines() == [
        "[ ] app/1.0",
        "├─ [ ] lib/1.0",
        "│  └─ [x] base/1.0",
        "└─ [ ] tool/1.0",
        "",
        "4 packages: 3 to build, 1 installed.",
    ]
    assert "   └─ ... base/1.0" in site.stoker("plan", app, "--full").stdout
    site.script("base", "true")
    done = site.stoker("plan", app, "--json")
    steps = json.loads(done.stdout)["steps"]
    assert [(step["file"], step["needs"], step["state"], step["builder"]) for step in steps[:2]] == [
        ("base-1.0.eb", [], "stale", "native"),
        ("lib-1.0.eb", ["base/1.0"], "build", "native"),
    ]
    assert "warning: base/1.0 is stale (parameter postinstallcmds changed)" in done.stderr


def test_planning_changes_nothing_and_bad_input_exits_2(site):
    done = site.stoker("plan", site.recipe("app", needs=["absent"]), "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert "missing dependency absent/1.0" in done.stderr
    assert not site.prefix.exists()


def test_the_tensorflow_closure_of_the_public_recipes(stoker, tmp_path):
    done = stoker("plan", "TensorFlow-2.18.1-foss-2024a-CUDA-12.6.0.eb", "--prefix", tmp_path, "--json")
    plan = json.loads(done.stdout)
    assert len(plan["steps"]) == 131
    caution = "--cuda-compute-capabilities"  # it depends on the GPUs
    assert [warning for warning in plan["warnings"] if caution not in warning] == []


def test_check_passes_a_sound_recipe(site):
    app = site.recipe("app", easyblock="Tarball", files={"a": ""}, osdependencies=[("no-such-package", "sh")])
    done = site.stoker("check", site.recipes / app, "--sources", site.sources)
    assert (done.returncode, done.stdout) == (0, "Checked 1 recipe: 0 errors, 0 warnings.\n")


def test_check_finds_every_kind_of_fault_in_one_run(site):
    site.recipe("zlib")
    site.recipe("zlib", version="2.0")
    site.recipe("lib", needs=["zlib"], patches=["lib-fix.patch"], source_urls=["https://example.org"])
    (site.recipes / "edited.patch").write_text("edited")
    name = site.recipe(
        "app",
        easyblock="ConfigureMake",
        dependencies=[("lib", "1.0"), ("zlib", "2.0"), ("absent", "1")],
        sources=["app.tgz"],
        patches=["edited.patch"],
        checksums=[None, "0" * 64],
        osdependencies=["no-such-package"],
        toolchainopts={"pic": True},
    )
    misnamed = (site.recipes / name).rename(site.recipes / "app-2.0.eb")
    problems = {each["kind"]: each for each in check(site, misnamed, status=1)}
    assert {kind: each["line"] for kind, each in problems.items()} == {
        "file-name": 3,
        "missing-dependency": 7,
        "version-conflict": 7,
        "missing-source": 8,
        "wrong-checksum": 9,
        "missing-checksum": 10,
        "os-dependency": 11,
        "toolchain-option": 12,
        "missing-patch": 8,
    }
    assert problems["missing-patch"]["file"].endswith("lib-1.0.eb")
    assert problems["version-conflict"]["cause"].endswith("zlib/2.0 and zlib/1.0 (through lib/1.0)")


def test_a_git_source_without_a_checksum_is_only_a_warning(site):
    source = {"filename": "app.tar.xz", "git_config": {"url": "https://example.org", "repo_name": "app", "tag": "v1"}}
    [problem] = check(site, site.recipe("app", easyblock="Tarball", sources=[source], checksums=[None]), status=0)
    assert (problem["severity"], problem["kind"]) == ("warning", "missing-checksum")


def test_another_version_in_a_dependencys_own_build_is_no_conflict(site):
    site.recipe("tool")
    site.recipe("tool", version="2.0")
    site.recipe("lib", builddependencies=[("tool", "2.0")])
    assert check(site, site.recipe("app", needs=["lib", "tool"]), status=0) == []


def test_check_goes_on_after_a_recipe_that_it_cannot_read(site):
    problems = check(site, site.recipe("a", "import sys"), site.recipe("b", needs=["absent"]), status=2)
    assert [each["kind"] for each in problems] == ["bad-input", "missing-dependency"]
