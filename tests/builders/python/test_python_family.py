"""The commands of the builders whose real builds take minutes."""

from itertools import takewhile

import pytest

from tests.builders.dry import DryBuild, recipe_of, trace


def dry_run(site, name, version, **parameters):
    recipe = site.recipe(name, version=version, easyblock=None, files={"README": ""}, **parameters)
    return site.build(recipe, "--dry-run").stdout


def test_perl_keeps_the_recipes_flags_and_keeps_them_from_extensions(site):
    printed = dry_run(site, "Perl", "5.40.0", configopts='-Dccflags="-O2"', exts_list=[("Tiny", "1.0")])

    assert printed.count("-Dccflags=") == 1
    assert './Configure -de -Dccflags="-O2"' in printed
    assert "test_harness" in printed
    assert f"perl Makefile.PL PREFIX={site.installed('Perl', '5.40.0')}\n" in printed


def test_pythons_extensions_replace_what_ensurepip_brought(site):
    printed = dry_run(site, "Python", "3.12.3", installopts="V=1", optimized=False, exts_list=[("pip", "24.0")])
    root = site.installed("Python", "3.12.3")

    assert f"./configure --prefix={root} --enable-shared --with-ensurepip=upgrade\n" in printed
    assert f"{root}/bin/python -m pip install --prefix={root} --no-deps --no-index --no-build-isolation ." in printed


@pytest.mark.parametrize(("platform", "prebuilt"), [("any", False), ("manylinux2014_x86_64", True)])
def test_the_links_of_a_compiled_wheel_are_not_the_builds_doing(platform, prebuilt):
    extensions = [("six", "1.0", {"source_tmpl": f"six-1.0-py3-none-{platform}.whl"})]
    build = DryBuild(recipe_of("PythonBundle", sources=[], exts_list=[*extensions, ("own", "1.0")])).build
    phases = {phase.detail: phase.prebuilt for phase in takewhile(lambda phase: phase.name != "module", build.phases())}
    assert phases == {"": False, "six 1.0": prebuilt, "own 1.0": False}


@pytest.mark.parametrize(
    ("choices", "online"),
    [({}, True), ({"offline": True}, False), ({"offline": True, "allow_network": ("demo",)}, True)],
)
def test_pip_gets_the_network_where_the_recipe_lets_it_download(choices, online):
    done = trace("PythonPackage", download_dep_fail=False, given=choices)
    assert [run.network for run in done.runs("install")] == [online]
    assert not any(run.network for run in trace("PythonPackage", given=choices).runs())


def test_an_extension_without_a_source_starts_where_its_package_did():
    extensions = [("here", "1.0", {"nosource": True}), ("beside", "1.0", {"nosource": True, "start_dir": "../python"})]
    done = trace("CMakeMake", start_dir="cpp", exts_defaultclass="PythonPackage", exts_list=extensions)
    assert done.folders()[-2:] == ["/build/demo-1.0/cpp", "/build/demo-1.0/python"]


def test_a_packed_binarys_last_commands_start_beside_the_unpacked_folders():
    assert trace("PackedBinary", postinstallcmds=["true"]).folders() == ["/build"]
