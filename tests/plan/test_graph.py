import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from stoker.errors import InputError
from stoker.phases import BUILDER_PHASES
from stoker.plan.catalog import RecipeFinder
from stoker.plan.judge import PrefixAndHost, judge
from stoker.plan.model import Installed, SiteModule, Support
from stoker.plan.resolve import resolve
from stoker.plan.versions import DependencyFilter
from stoker.recipe.collection.index import RecipeIndex
from stoker.recipe.model import Dependency
from stoker.report.plan import plan_text
from stoker.settings import settings_under


def add_gcc(shelf):
    shelf.add("GCCcore", version="12")
    shelf.add("GCC", version="12", needs=[("GCCcore", "12")])


def error_of(shelf, *names, **choices):
    with pytest.raises(InputError) as caught:
        shelf.plan(*names, **choices)
    return str(caught.value).replace(f"{shelf.folder}/", "")


def plan_of_graph(shelf, graph):
    """Plan the packages p0, p1... with these dependencies by number, without writing their files."""
    model = RecipeIndex((), None).load(shelf.add("p"))
    recipes = [
        replace(
            model,
            package=replace(model.package, name=f"p{number}"),
            dependencies=tuple(Dependency(f"p{other}", "1") for other in needs),
        )
        for number, needs in enumerate(graph)
    ]
    index = RecipeIndex((), None)
    index.find = {recipe.module: recipe for recipe in recipes}.get
    settings = settings_under(shelf.root, recipes=(shelf.folder,))
    resolution = resolve(RecipeFinder(recipes[-1:], index, settings.recipes))
    return judge(resolution, PrefixAndHost(lambda module: None, lambda recipe, host: Support("native")), settings)


def test_the_toolchain_comes_first_and_the_highest_subtoolchain_wins(shelf):
    add_gcc(shelf)
    for name, toolchain in (("both", "GCC/12"), ("both", "GCCcore/12"), ("low", "GCCcore/12")):
        shelf.add(name, toolchain=toolchain)
    app = shelf.plan(shelf.add("app", toolchain="GCC/12", needs=["both"], tools=["low"])).steps[-1]
    assert [(need.module, need.is_toolchain, need.build_only) for need in app.needs] == [
        ("GCC/12", True, False),
        ("low/1-GCCcore-12", False, True),
        ("both/1-GCC-12", False, False),
    ]


def test_a_dependency_in_both_lists_is_loaded(shelf):
    shelf.add("lib")
    (need,) = shelf.plan(shelf.add("app", needs=["lib"], tools=["lib"])).steps[-1].needs
    assert not need.build_only


@given(st.data())
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_a_plan_is_the_closure_in_a_buildable_order(shelf, data):
    size = data.draw(st.integers(1, 12))
    graph = [data.draw(st.sets(st.integers(0, number - 1))) if number else set() for number in range(size)]
    closure = {size - 1}
    for number in reversed(range(size)):
        closure |= graph[number] if number in closure else set()
    earlier = []
    for spec in plan_of_graph(shelf, graph).steps:
        assert {need.module for need in spec.needs} <= set(earlier)
        earlier.append(spec.module)
    assert sorted(earlier) == sorted(f"p{number}/1" for number in closure)


def test_a_chain_of_five_thousand_is_planned_and_drawn(shelf):
    plan = plan_of_graph(shelf, [[number - 1] if number else [] for number in range(5000)])
    assert [spec.module for spec in plan.steps] == [f"p{number}/1" for number in range(5000)]
    assert max(map(len, plan_text(plan).splitlines())) < 120


def test_a_cycle_is_spelt_out(shelf):
    shelf.add("a", needs=["b"])
    shelf.add("b", needs=["a"])
    assert error_of(shelf, shelf.add("top", needs=["a"])).startswith(
        "b-1.eb:7: the dependencies form a cycle: a/1 → b/1 → a/1\n"
    )
    assert "self/1 → self/1" in error_of(shelf, shelf.add("self", needs=["self"]))


def test_all_missing_dependencies_are_told_at_once(shelf):
    shelf.add("zlib", version="1.3")
    shelf.add("lib", needs=["zlibb", ("zlib", "1.2")])
    assert error_of(shelf, shelf.add("app", needs=["lib", ("zlib", "1.2")])).splitlines()[:5] == [
        "2 dependencies have no recipe and are not installed",
        "  app-1.eb:7: missing dependency zlib/1.2, here and in 1 more",
        "      nearest: zlib-1.3.eb",
        "  lib-1.eb:7: missing dependency zlibb/1",
        "      no recipe is called zlibb; did you mean 'zlib' or 'lib'?",
    ]


def test_a_misspelt_toolchain_is_missing_at_its_line(shelf):
    add_gcc(shelf)
    text = error_of(shelf, shelf.add("app", toolchain="GCCCore/12"))
    assert ".eb:1: missing toolchain GCCCore/12\n" in text
    assert "did you mean 'GCCcore'?" in text


def test_a_file_named_for_another_toolchain_is_pointed_at(shelf):
    shelf.add("GCCcore", version="11")
    shelf.add("GCCcore", version="12")
    shelf.add("lib", toolchain="GCCcore/11")
    app = shelf.add("app", toolchain="GCCcore/12", needs=["lib"], file="app-1-GCCcore-11.eb")
    cause = "app-1-GCCcore-11.eb:1: the file is named for GCCcore/11, but its toolchain is GCCcore/12"
    assert f"{cause}; with GCCcore/11, 1 of these 1 exist" in error_of(shelf, app)
    assert cause in shelf.plan(app, filter_deps=("lib",)).warnings[0]
    assert shelf.plan(shelf.add("app", file="work-in-progress.eb")).warnings == ()


def test_an_install_without_a_recipe_satisfies_a_dependency(shelf):
    add_gcc(shelf)
    shelf.installs["lib/1-GCCcore-12"] = Installed()
    need = shelf.plan(shelf.add("app", toolchain="GCC/12", needs=["lib"])).steps[-1].needs[-1]
    assert (need.module, need.external, need.site_module) == ("lib/1-GCCcore-12", True, None)


def test_what_is_missing_below_an_install_is_no_error(shelf):
    shelf.add("lib", tools=["gone"])
    shelf.installs["lib/1"] = Installed()
    assert shelf.build(shelf.add("app", needs=["lib"])) == ["app/1"]


def test_named_recipes_and_their_neighbours_come_before_the_index(shelf):
    mine = shelf.root / "mine"
    for name in "abc":
        shelf.add(name)
    named = shelf.add("a", folder=shelf.root / "elsewhere")
    beside = [shelf.add("b", folder=mine), shelf.add("c", folder=mine, file="anything.eb")]
    (mine / "broken.eb").write_text("import sys")
    app = shelf.add("app", needs="abc", folder=mine)
    assert [spec.recipe.path for spec in shelf.plan(app, named).steps] == list(map(str, [named, *beside, app]))


def test_two_recipes_for_one_module_are_refused_but_one_may_be_named_twice(shelf):
    first = shelf.add("a")
    assert len(shelf.plan(first, "a-1.eb").steps) == 1
    assert "would both install a/1" in error_of(shelf, first, shelf.add("a", file="copy.eb"))


def test_an_alias_needs_its_target(shelf):
    shelf.add("Java", version="17.0.2")
    shelf.add("Java", version="17", easyblock="ModuleRC", needs=[("Java", "17.0.2")])
    plan = shelf.plan(shelf.add("app", needs=[("Java", "17")]))
    assert [spec.module for spec in plan.steps] == ["Java/17.0.2", "Java/17", "app/1"]
    assert plan.warnings == ()


@pytest.mark.parametrize(
    ("entry", "dropped"),
    [
        ("z", "1.2 1.9 1.10 2.0"),
        ("z=1.9", "1.9"),
        ("z=[1.9:2.0]", "1.9 1.10 2.0"),
        ("z=]1.9:2.0[", "1.10"),
        ("z=1.10:", "1.10 2.0"),
        ("z=:1.10[", "1.2 1.9"),
        ("zz", ""),
    ],
)
def test_filters_take_version_ranges(entry, dropped):
    filters = DependencyFilter([entry])
    assert [version for version in ("1.2", "1.9", "1.10", "2.0") if filters.drops("z", version)] == dropped.split()


@pytest.mark.parametrize("entry", ["z=", "z=>=1.2", "z=[2:1]", "z=[1.2]", "z=1:2:3"])
def test_a_bad_range_is_refused(entry):
    with pytest.raises(InputError, match="--filter-deps"):
        DependencyFilter([entry])


def test_a_filtered_dependency_takes_its_own_along(shelf):
    shelf.add("deep")
    shelf.add("Lib", needs=["deep"])
    app = shelf.add("app", needs=["Lib"])
    assert list(shelf.states(app, filter_deps=("Lib",))) == ["app/1"]
    assert "did you mean 'Lib'?" in shelf.plan(app, filter_deps=("lib",)).warnings[0]


def test_hidden_dependencies_share_their_install_with_the_visible_name(shelf):
    shelf.add("lib")
    app = shelf.add("app", needs=["lib"])
    assert shelf.build(app, hide_deps=("lib",)) == ["lib/.1", "app/1"]
    assert shelf.specs(app)["app/1"].needs[0].module == "lib/.1"
    assert shelf.build(app) == shelf.build(app, "lib-1.eb", hide_deps=("lib",)) == []
    assert shelf.build(shelf.add("secret", hidden=True)) == ["secret/.1"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_external_modules_get_their_metadata(shelf, encoding):
    metadata = shelf.root / "site.cfg"
    metadata.write_text("# site\r\n[cray-netcdf]\r\n  Name = netCDF, netCDF-Fortran\r\n  prefix = NC/..\r\n", encoding)
    app = shelf.add("app", "dependencies = [('cray-netcdf/4.9', EXTERNAL_MODULE), ('other', EXTERNAL_MODULE)]")
    known, unknown = shelf.plan(app, external_modules_metadata=(metadata,)).steps[0].needs
    assert (known.name, known.module, known.external) == ("netCDF", "cray-netcdf/4.9", True)
    assert known.site_module == SiteModule(("netCDF", "netCDF-Fortran"), ("4.9", "4.9"), "NC/..")
    assert (unknown.module, unknown.site_module) == ("other", SiteModule())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name = x", "site.cfg:1: this line is not"),
        ("[a]\nname = x\nwhat", "site.cfg:3: this line is not"),
        ("[a]\nprefx = x", "did you mean 'prefix'"),
        ("[a]\nname = x, y\nversion = 1", "2 names but 1 versions"),
        (None, "can't read"),
    ],
)
def test_bad_metadata_is_refused(shelf, text, cause):
    metadata = shelf.root / "site.cfg"
    if text:
        metadata.write_text(text)
    assert cause in error_of(shelf, shelf.add("app"), external_modules_metadata=(metadata,))


def test_network_exceptions_join_those_of_the_builder(shelf):
    shelf.support = Support("native", network=("sanity",))
    shelf.add("lib")
    app = shelf.add("app", needs=["lib"])
    plan = shelf.plan(app, allow_network=("app:build", "lib"))
    assert [spec.network for spec in plan.steps] == [BUILDER_PHASES, ("build", "sanity")]
    assert "app/1  network in build, sanity" in plan_text(plan)
    assert "did you mean 'build'" in error_of(shelf, app, allow_network=("app:biuld",))


@pytest.mark.parametrize(
    ("toolchain", "options", "cause"),
    [
        ("GCC/12", {"opnemp": True}, "has no option 'opnemp'\n  hint: did you mean 'openmp'"),
        ("GCC/12", {"usempi": True}, "needs a toolchain with MPI"),
        ("GCC/12", {"pic": "False"}, "without quotes"),
        ("GCC/12", {"cstd": 11}, "give a string"),
        (None, {"pic": True}, "sets no compiler flags"),
    ],
)
def test_a_bad_toolchain_option_is_refused_at_its_line(shelf, toolchain, options, cause):
    add_gcc(shelf)
    text = error_of(shelf, shelf.add("app", toolchain=toolchain, toolchainopts=options))
    assert ".eb:7: " in text
    assert cause in text
