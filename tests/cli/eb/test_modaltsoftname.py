"""A module with another name than its package."""

import pytest


@pytest.fixture
def toy(site):
    return site.script("toy", modaltsoftname="other", modextravars={"WHO": "%(module_name)s"})


def test_only_the_module_has_the_other_name(eb, site, toy):
    assert "(module: other/1.0)" in eb(toy, "-D").stdout
    eb(toy)
    module = site.module_file("other").read_text()
    for line in ('conflict("other")', 'setenv("EBROOTTOY", root)', '"WHO", "other/1.0"', f'"{site.installed("toy")}"'):
        assert line in module
    assert (site.prefix / "modules/base/other/1.0.lua").exists()
    assert not site.module_file("toy").parent.exists()
    assert "other/1.0 is already installed" in eb(toy).stdout


@pytest.mark.parametrize("name", ["toy", "other"])
def test_a_dependent_loads_it_and_keeps_it_from_removal(site, toy, name):
    assert "module load other/1.0" in site.build(toy).output
    site.build(site.script("user", "test -e $EBROOTTOY/marker", needs=[name]))
    assert 'depends_on("other/1.0")' in site.module_file("user").read_text()
    assert site.stoker("verify").returncode == 0
    assert "user/1.0 loads toy/1.0" in site.stoker("remove", "toy/1.0").stderr
    assert site.stoker("remove", "toy/1.0", "--dependents").returncode == 0
    assert not site.module_file("other").exists()
    assert not site.installed("toy").exists()


def test_it_is_built_again_in_its_place(site, toy):
    site.build(toy)
    site.build(site.script("toy", "touch new", modaltsoftname="other"))
    assert (site.installed("toy") / "new").exists()
    assert [line.split()[0] for line in site.stoker("list").stdout.splitlines() if "/1.0" in line] == ["toy/1.0"]


@pytest.mark.parametrize(("first", "then"), [("other", None), (None, "other"), ("other", "third")])
def test_an_install_does_not_change_its_name(site, first, then):
    site.build(site.script("toy", modaltsoftname=first))
    assert "remove it first" in site.build(site.script("toy", modaltsoftname=then), status=2).output


@pytest.mark.parametrize("order", [1, -1])
def test_it_never_takes_the_module_of_another_package(site, toy, order):
    first, second = [toy, site.script("other")][::order]
    site.build(first)
    before = site.module_file("other").read_text()
    assert "would both be the module other/1.0" in site.build(second, "--rebuild", status=2).output
    assert site.module_file("other").read_text() == before


@pytest.mark.parametrize(
    ("scheme", "folder"),
    [("HierarchicalMNS", "Core"), ("CategorizedHMNS", "Core/base"), ("CategorizedModuleNamingScheme", "base")],
)
def test_under_other_naming_schemes(eb, site, toy, scheme, folder):
    eb(site.script("user", "test -e $EBROOTTOY/marker", needs=["toy"]), f"--module-naming-scheme={scheme}")
    modules, name = site.prefix / "modules/all" / folder, "base/other" if folder == "base" else "other"
    assert f'conflict("{name}")' in (modules / "other/1.0.lua").read_text()
    assert f'depends_on("{name}/1.0")' in (modules / "user/1.0.lua").read_text()
    if not eb.is_real:
        assert "remove it first" in site.build(site.script("toy", modaltsoftname="third"), status=2).output
        assert "user/1.0 loads toy/1.0" in site.stoker("remove", "toy/1.0").stderr
        assert site.stoker("remove", "toy/1.0", "--dependents").returncode == 0
        assert not (modules / "other/1.0.lua").exists()
