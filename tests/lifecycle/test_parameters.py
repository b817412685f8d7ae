"""No parameter is dropped: each changes the build, has nothing to act on, or sends the recipe to `eb`."""

import pytest
from msgspec.structs import replace

from stoker.actions import Find
from stoker.errors import InputError, StokerError
from stoker.lifecycle.parameters import LEFT_TO_EB, OF_COMPONENTS, OF_EXTENSIONS, OF_PACKAGES, WITHOUT_OBJECT
from stoker.lifecycle.registry import support_for
from stoker.recipe.model import GitSource
from stoker.recipe.parameters import COMMON
from stoker.recipe.reading.files import PATCH_KEYS, SOURCE_KEYS
from stoker.recipe.reading.reader import parse_recipe
from stoker.settings import settings_under
from stoker.testing import DryBuild
from stoker.toolchains.options import known_options
from tests.plan.shelf import Shelf

HEAD = {
    "name": "demo",
    "version": "1",
    "homepage": "h",
    "description": "d",
    "toolchain": {"name": "GCCcore", "version": "1"},
}
PART = {"easyblock": "ConfigureMake", "sources": ["a.tgz"], "runtest": "check"}
ONE = {"exts_defaultclass": "Tarball", "exts_list": [("one", "1")]}

# A value for each parameter, where "word" or ["word"] will not do.
VALUES = {
    "easyblock": "CMakeMake",
    "toolchain": {"name": "GCC", "version": "1"},
    "toolchainopts": {"pic": True},
    "checksums": ["a" * 64],
    "skipsteps": ["build"],
    "exts_classmap": {"one": "Binary"},
    "exts_defaultclass": "Binary",
    "exts_default_options": {"sources": ["b.tgz"]},
    "exts_filter": ("load %(ext_name)s", ""),
    "module_search_path_headers": "include_paths",
    "sanity_check_paths": {"files": ["word"], "dirs": []},
    "keepsymlinks": False,
    **dict.fromkeys(("maxparallel", "parallel", "license_server_port"), 1),
    **{key: {"WORD": "word"} for key in ("modaliases", "modextrapaths", "modextravars")},
    **dict.fromkeys(("modloadmsg", "modunloadmsg"), "word"),
    **{key: ["9.0"] for key in ("amdgcn_capabilities", "cuda_compute_capabilities")},
    **{key: [("zlib", "1")] for key in ("dependencies", "builddependencies", "hiddendependencies", "source_deps")},
    "allow_system_deps": [("zlib", "1")],
    "multi_deps": {"zlib": ["1"]},
}
# What a recipe needs besides, for a parameter to make a difference.
BESIDES = {
    **dict.fromkeys(("exts_classmap", "exts_defaultclass", "exts_default_options"), ONE),
    "exts_list": {"exts_defaultclass": "Tarball"},
    "github_account": {"source_urls": ["https://a.test/%(github_account)s"]},
    "bitbucket_account": {"source_urls": ["https://a.test/%(bitbucket_account)s"]},
    "keepsymlinks": {"easyblock": "Tarball"},
    "enhance_sanity_check": {"easyblock": "EB_Lua", "sanity_check_commands": ["x"]},
    "amdgcn_capabilities": {"postinstallmsgs": ["%(amdgcn_capabilities)s"]},
    "cuda_compute_capabilities": {"postinstallmsgs": ["%(cuda_cc_cmake)s"]},
}
# These act on the reader, the plan, the commit or a builder's judgement of output, and the tests of those show it.
ELSEWHERE = {"accept_eula", "deprecated", "exts_download_dep_fail", "hidden", "osdependencies", "software_license"}
ELSEWHERE |= {"easybuild_version", "cleanupoldinstall", "keeppreviousinstall", "module_only", "modaltsoftname"}
ELSEWHERE |= {"bin_lib_subdirs", "multi_deps_load_default"}  # they steer other parameters
ELSEWHERE |= {"skip", "stop"}  # the plan and the run act on these


def value_for(name):
    default = COMMON[name]
    return VALUES.get(name, True if isinstance(default, bool) else ["word"] if isinstance(default, list) else "word")


def recipe_with(parameters):
    return parse_recipe("".join(f"{name} = {value!r}\n" for name, value in {**HEAD, **parameters}.items()), "/r/a.eb")


def everything_exists(action):
    return [action.root / action.pattern] if isinstance(action, Find) and action.root else None


def outcome(parameters):
    """All that follows from a recipe: its files and dependencies, the actions of its build, and its module."""
    recipe = recipe_with(parameters)
    done = DryBuild(recipe, answer=everything_exists).run()
    files = [(part.sources, part.patches) for part in recipe.parts]
    needs = [replace(each, line=0) for each in (*recipe.dependencies, *recipe.source_dependencies)]
    return files, needs, done.steps, done.build.module


def as_package(options):
    return options


def as_extension(options):
    return {"easyblock": "Bundle", "exts_list": [("part", "1", options)]}


def as_component(options):
    return {"easyblock": "Bundle", "components": [("part", "1", options)], "sanity_check_all_components": True}


PLACES = {as_package: OF_PACKAGES, as_extension: OF_EXTENSIONS, as_component: OF_COMPONENTS}


def test_every_common_parameter_has_one_fate():
    assert sorted([*OF_PACKAGES, *WITHOUT_OBJECT, *LEFT_TO_EB]) == sorted(COMMON)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.thorough
def test_honoured_parameters_change_the_build(place):
    def is_dropped(name):
        usual = PART | BESIDES.get(name, ONE if (name, place) == ("exts_filter", as_package) else {})
        return outcome(place(usual)) == outcome(place(usual | {name: value_for(name)}))

    assert list(filter(is_dropped, sorted(PLACES[place] - ELSEWHERE))) == []


@pytest.mark.parametrize("place", PLACES)
def test_other_parameters_send_the_recipe_to_eb(place, tmp_path):
    some = LEFT_TO_EB if place is as_package else {"modextravars", "toolchainopts", "dependencies", "tests", "group"}
    for name in some:
        support = support_for(recipe_with(place(PART | {name: value_for(name)})), None, settings_under(tmp_path))
        assert support.kind != "native"
        assert name in support.reason


GIT = {"url": "https://a.test", "repo_name": "a", "tag": "v1"}
KEYS = {
    "sources": (
        lambda entry: [{"filename": "a.tgz", **entry}],
        dict.fromkeys(SOURCE_KEYS, "word") | {"git_config": GIT},
    ),
    "patches": (lambda entry: [{"name": "a.patch", **entry}], dict.fromkeys(PATCH_KEYS, "word") | {"level": 3}),
    "modextravars": (
        lambda entry: {"V": {"value": "$HOME", **entry}},
        {"value": "word", "pushenv": True, "resolve_env_vars": False},
    ),
    "modextrapaths": (
        lambda entry: {"V": {"paths": "a", **entry}},
        {"paths": "word", "prepend": False, "delimiter": ";", "var_type": "PATH"},
    ),
    "sanity_check_paths": (lambda entry: {"files": ["a"], "dirs": [], **entry}, {"files": ["b"], "dirs": ["b"]}),
}


@pytest.mark.parametrize("name", KEYS)
def test_keys_within_a_parameter_count_or_are_refused(name):
    written, entries = KEYS[name]
    usual = outcome(PART | {name: written({})})
    changed = {key: outcome(PART | {name: written({key: value})}) for key, value in entries.items()}
    assert [key for key, result in changed.items() if result == usual] == []
    with pytest.raises(InputError):
        DryBuild(recipe_with(PART | {name: written({"unknown": "word"})}))


def test_every_key_of_a_git_source_is_kept():
    more = {"recursive": True, "recurse_submodules": ("a",), "keep_git_dir": True, "clone_into": "b"}
    written = GIT | more | {"extra_config_params": ("c=d",)}
    recipe = recipe_with(PART | {"sources": [{"filename": "a.tgz", "git_config": written}]})
    assert recipe.package.sources[0].git == GitSource(**written)


def test_toolchain_options_change_the_build():
    foss = {"toolchain": {"name": "foss", "version": "1"}, "dependencies": [("zlib", "1")]}

    def built_with(options):
        recipe = recipe_with(PART | foss | {"toolchainopts": options})
        return DryBuild(recipe, filter_deps=("FlexiBLAS",)).run().steps

    values = {"search-path-cpp-headers": "cpath", "search-path-linker": "library_path", "optarch": False}
    values |= {"rpath": False, "vectorize": False}
    usual = built_with({})
    idle = [name for name in known_options("foss") if built_with({name: values.get(name, "true")}) == usual]
    assert sorted(idle) == ["defaultopt", "defaultprec", "loop", "lto"]  # EasyBuild sets no flag for the last two


def test_sanity_paths_may_differ_by_architecture():
    def checked(entry):
        return DryBuild(recipe_with(PART | {"sanity_check_paths": {"files": [entry], "dirs": ["x"]}})).run().steps

    here = f"arch={recipe_with(PART).package.templates['arch']}"
    assert checked({here: "a", "arch=*": "b"}) == checked({"arch=other": "b", "arch=*": "a"}) == checked("a")
    with pytest.raises(StokerError, match=f"no path for {here}"):
        checked({"arch=other": "b"})


def test_a_toolchain_can_be_hidden(tmp_path):
    shelf = Shelf(tmp_path)
    shelf.add("GCCcore")
    recipe = shelf.add("app", "toolchain = {'name': 'GCCcore', 'version': '1', 'hidden': True}", toolchain="GCCcore/1")
    assert list(shelf.specs(recipe)) == ["GCCcore/.1", "app/1-GCCcore-1"]


def test_a_recipe_for_a_newer_easybuild_is_refused():
    assert recipe_with({"easybuild_version": "4.9.4"}).name == "demo"
    with pytest.raises(InputError, match=r"a\.eb:6: the recipe is for EasyBuild 5\.10"):
        recipe_with({"easybuild_version": "5.10"})
