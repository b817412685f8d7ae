import pytest

HEADING = "Dry run: printing build status of easyconfigs"


@pytest.mark.parametrize("word", ["-D", "-Dr", "-rD"])
def test_the_short_overview(eb, site, chain, word):
    eb.pretend_installed("low")
    assert eb(word, chain).lines == [
        f"{HEADING} and dependencies",
        f"CFGS={site.recipes}",
        " * [ ] $CFGS/tool-1.0.eb (module: tool/1.0)",
        " * [x] $CFGS/low-1.0.eb (module: low/1.0)",
        " * [ ] $CFGS/mid-1.0.eb (module: mid/1.0)",
        " * [ ] $CFGS/top-1.0.eb (module: top/1.0)",
    ]


def test_marks_and_forms_of_the_overview(eb, site, chain):
    eb.pretend_installed("low")
    long = eb("low-1.0.eb", "--dry-run", "--disable-robot", "--rebuild").lines
    assert long == [HEADING, f" * [R] {site.recipes}/low-1.0.eb (module: low/1.0)"]
    terse = eb("low-1.0.eb", "mid-1.0.eb", "-Df", "--terse").lines
    assert terse == [f"F {site.recipes}/low-1.0.eb", f"- {site.recipes}/mid-1.0.eb"]


def test_missing_modules_with_hidden_and_filtered_ones(eb, chain):
    eb.pretend_installed("low")
    assert eb(chain, "-M", "--disable-robot", "--hide-deps=mid", "--filter-deps=tool", "--hidden").lines == [
        *("", "2 out of 3 required modules missing:", ""),
        *("* mid/.1.0 (mid-1.0.eb)", "* top/.1.0 (top-1.0.eb)", ""),
    ]
    assert eb(chain, "--missing", "--terse").lines == ["tool-1.0.eb", "mid-1.0.eb", "top-1.0.eb"]
    assert eb("low-1.0.eb", "-M").lines == ["", "No missing modules!", ""]


def test_a_dependency_is_filtered_by_its_version(eb, chain):
    assert eb(chain, "-M", "--terse", "--filter-deps=mid=[0.5:0.9],tool=:2]").lines == [
        f"{name}-1.0.eb" for name in ("low", "mid", "top")
    ]


def test_a_list_says_that_hooks_were_not_run(stoker_eb, site, chain):
    assert "hooks.py" in stoker_eb(chain, "-M", "--hooks=hooks.py", status=1).stderr
    (site.root / "hooks.py").write_text("def parse_hook(ec):\n    ec.rawtxt\n")
    assert "lacks what the parse_hook" in stoker_eb(chain, "-M", "--hooks=hooks.py").stderr


def test_a_folder_names_all_its_recipes(eb, site, chain):
    assert len(eb(site.recipes, "-M", "--terse").lines) == 4


def test_searching(eb, site, chain):
    for version in ("1.10", "1.9"):
        site.script("g++", version=version)
    assert eb("-S", "O.-").lines == [
        f"CFGS1={site.recipes}",
        *(f" * $CFGS1/{name}-1.0.eb" for name in ("low", "tool", "top")),
    ]
    assert eb("--search-filename", "g++").lines == [" * g++-1.9.eb", " * g++-1.10.eb"]
    assert eb("--search=^low", "--terse").lines == [f"{site.recipes}/low-1.0.eb"]
    eb("-S", "nothing", status=4)
    eb("-S", "(", status=1)


def test_the_extended_dry_run_installs_nothing(eb, site):
    assert "echo rehearsed" in eb(site.script("one", "echo rehearsed"), "-x").stdout
    assert not site.installed("one").exists()


def test_an_easystack_has_options_for_each_entry(eb, site, chain):
    import yaml

    (site.root / "yaml").symlink_to(yaml.__path__[0])  # `eb` imports from its working folder too
    text = "easyconfigs:\n  - low-1.0\n  - top-1.0.eb:\n      options:\n        hide-deps: mid\n        robot: False\n"
    (site.root / "stack.yml").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    listed = [line for line in eb("--easystack", "stack.yml", "-M").lines if line.startswith("*")]
    assert [line.split()[1] for line in listed] == ["low/1.0", "tool/1.0", "low/1.0", "mid/.1.0", "top/1.0"]
    eb("--easystack", "stack.yml", status=1)  # top may not build its dependencies
    assert site.module_file("low").exists()
    assert not site.module_file("mid").exists()


def test_other_keys_of_an_easystack_count_for_nothing(eb, site, chain):
    import yaml

    (site.root / "yaml").symlink_to(yaml.__path__[0])
    text = "robot: False\nusual: &usual\n  filter-deps: [mid, low]\neasyconfigs:\n- top-1.0:\n    options: *usual\n"
    (site.root / "stack.yml").write_text(text)
    done = eb("--easystack=stack.yml", "-D", "--terse")
    assert done.lines == [f"- {site.recipes}/{name}-1.0.eb" for name in ("tool", "top")]
    assert eb.is_real or "stack.yml:1: EasyBuild reads no key 'robot'" in done.stderr


@pytest.fixture
def generations(site):
    def write(name, version, toolchain="", body=""):
        table = repr(dict(zip(("name", "version"), toolchain.split("-"), strict=True))) if toolchain else "SYSTEM"
        head = f"easyblock = 'Bundle'\nname = '{name}'\nversion = '{version}'\nhomepage = 'h'\ndescription = 'd'\n"
        file = "-".join(filter(None, (name, version, toolchain)))
        (site.recipes / f"{file}.eb").write_text(f"{head}toolchain = {table}\n{body}\n")

    site.script("low")
    for version in ("13.1", "14.1"):
        write("binutils", version)
        write("binutils", version, f"GCCcore-{version}")
        write("GCCcore", version, body=f"builddependencies = [('binutils', '{version}')]")
        both = f"('GCCcore', '{version}'), ('binutils', '{version}', '', ('GCCcore', '{version}'))"
        write("GCC", version, body=f"dependencies = [{both}]")
        write("both", "1", f"GCCcore-{version}")
    needs = "builddependencies = [('binutils', '13.1')]\ndependencies = [('low', '1.0', '', SYSTEM)]"
    write("leaf", "1", "GCCcore-13.1", needs)
    write("app", "1", "GCC-13.1", "builddependencies = [('both', '1')]\ndependencies = [('leaf', '1')]")
    return "app-1-GCC-13.1.eb"


def test_trying_a_toolchain_moves_the_dependencies_too(eb, generations):
    lines = eb(generations, "-M", "--terse", "--try-toolchain=GCC,14.1", "--try-amend=versionsuffix=-x").lines
    moved = ["leaf-1-GCCcore-14.1", "app-1-GCC-14.1-x"]
    there = [
        "binutils-14.1",
        "GCCcore-14.1",
        "binutils-14.1-GCCcore-14.1",
        "GCC-14.1",
        "both-1-GCCcore-14.1",
        "low-1.0",
    ]
    assert sorted(lines) == sorted(f"{name}.eb" for name in moved + there)
    eb(generations, "-D", "--try-toolchain-version=14.1", "--disable-map-toolchains", status=31)
    eb(generations, "-D", "--try-toolchain=GCCcore,14.1", status=1)
    eb(generations, "-D", "--try-toolchain=GCC,9", status=1)


def test_trying_a_toolchain_takes_its_lowest_part_that_will_do(eb, generations):
    assert (
        eb("leaf-1-GCCcore-13.1.eb", "-M", "--terse", "--try-toolchain=GCC,14.1").lines[-1] == "leaf-1-GCCcore-14.1.eb"
    )


def modules_listed(done):
    return [line.split()[-1].partition("/")[0] for line in done.lines if line.startswith(" * ")]


def test_the_recipe_right_after_robot_comes_last(eb, site):
    assert modules_listed(eb("-D", "-r", site.script("a"), site.script("b"))) == ["b", "a"]


def test_what_serves_to_build_and_to_run_has_the_earlier_place(eb, site):
    for name in "abc":
        site.script(name)
    top = site.script("top", needs=["c", "a"], builddependencies=[("a", "1.0"), ("b", "1.0")])
    assert modules_listed(eb(top, "-D")) == ["a", "b", "c", "top"]


def test_a_version_may_hold_a_template(eb, site):
    site.script("Python", version="3.11.2")
    top = site.script("top", body="version = 'py%(pymajver)s'\ndependencies = [('Python', '3.11.2')]")
    assert eb(top, "-D").lines[-1].endswith("(module: top/py3)")
