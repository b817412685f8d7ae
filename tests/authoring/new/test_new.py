"""`stoker new`, on small projects that it really builds."""

import json
import random

import pytest

from stoker.authoring.new.building import install_places, main_perl_module
from stoker.authoring.new.draft import draft_text
from stoker.authoring.new.needs import extensions_needed, python_requirements
from stoker.authoring.new.project import Project, read_project
from stoker.recipe.model import SYSTEM
from stoker.recipe.reading.reader import parse_recipe, read_recipe

MAIN = "int main(void) { return 0; }\n"
MIT = "Permission is hereby granted, free of\ncharge, to any person"
README = '# tool\n\n[![a](b)](c)\n\nTool is a program that is 100% "plain". It has more.\n\nhttps://example.org/tool\n'
CONFIGURE = '#!/bin/sh\necho "PREFIX = ${1#*=}" > Makefile; cat Makefile.in >> Makefile\n'
BUILD = "tool: tool.c\n\t$(CC) -o tool tool.c\n"
INSTALL = "install: tool\n\tinstall -D tool $(PREFIX)/bin/tool\n"
PROJECTS = {
    "ConfigureMake": {"configure": CONFIGURE, "Makefile.in": BUILD + INSTALL},
    "CMakeMake": {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.14)\nproject(tool C)\n"
        "add_executable(tool tool.c)\ninstall(TARGETS tool)\n"
    },
    "CMakeMakeCp": {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.14)\nproject(tool C)\nadd_executable(tool tool.c)\n"
    },
    "MakeCp": {"pyproject.toml": "[tool.black]\n", "Makefile": BUILD},
}


def new(site, source, *words, status=0):
    places = ["--recipes", site.recipes, "--sources", site.root / "nothing", "--output", site.root / "out"]
    done = site.stoker("new", source, "--toolchain", "system", *places, "--offline", "--json", *words)
    assert done.returncode == status, done.output
    return json.loads(done.stdout) if done.stdout else done.stderr


@pytest.mark.parametrize("easyblock", PROJECTS)
def test_the_recipe_builds_unedited(site, easyblock):
    site.tarball("tool", {"tool.c": MAIN, "LICENSE": MIT, "README.md": README, **PROJECTS[easyblock]}, "2.1")
    answer = new(site, site.sources / "tool-2.1.tar.gz")
    recipe = read_recipe(answer["file"])
    assert (recipe.module, recipe.package.easyblock, answer["built"]) == ("tool/2.1", easyblock, True)
    assert recipe.description == 'Tool is a program that is 100% "plain".'
    assert recipe.package.parameters["sanity_check_paths"] == {"files": ["bin/tool"], "dirs": []}
    assert recipe.package.parameters["sanity_check_commands"] == ["tool --version"]
    assert "# Licence: MIT" in answer["text"] and not site.installed("tool", "2.1").exists()
    site.build(answer["file"])


def test_a_trial_finds_a_dependency(site):
    site.script(
        "answer",
        "mkdir include && touch include/answer.h",
        sanity_check_paths={"files": ["include/answer.h"], "dirs": []},
    )
    site.tarball("tool", {"tool.c": f"#include <answer.h>\n{MAIN}", "Makefile": BUILD + INSTALL})
    recipe = read_recipe(new(site, site.sources / "tool-1.0.tar.gz")["file"])
    assert [each.name for each in recipe.dependencies] == ["answer"]


def test_sources_that_do_not_build_are_no_success(site):
    site.tarball("tool", {"Makefile": "all:\n\tfalse\n"})
    assert new(site, site.sources / "tool-1.0.tar.gz", "--jobs=1", status=1)["built"] is False


def test_crates_come_from_the_lock_file(site):
    lock = '[[package]]\nname = "tool"\nversion = "1.0"\n'
    lock += f'[[package]]\nname = "a"\nversion = "0.2.1"\nsource = "r"\nchecksum = "{"a" * 64}"\n'
    files = {"Cargo.toml": '[package]\nname = "tool"\nversion = "1.0"\n', "Cargo.lock": lock}
    site.tarball("tool", files, "0.9")
    assert "is a library" in new(site, site.sources / "tool-0.9.tar.gz", status=2)
    site.tarball("tool", files | {"src/main.rs": ""})
    (crate,) = read_recipe(new(site, site.sources / "tool-1.0.tar.gz", "--no-trial")["file"]).package.crates
    assert (crate.filename, crate.checksums[0][0].value) == ("a-0.2.1.tar.gz", "a" * 64)


def test_an_archive_that_easybuild_does_not_know_gets_its_command(site):
    site.tarball("tool", {"Makefile": BUILD})
    archive = (site.sources / "tool-1.0.tar.gz").rename(site.root / "tool-1.0.crate")
    (source,) = read_recipe(new(site, archive, "--no-trial")["file"]).package.sources
    assert (source.filename, source.extract_cmd) == ("tool-1.0.crate", "tar xf %s")


def test_bad_input_is_named(site):
    site.tarball("tool", {"notes": ""})
    assert "no build files" in new(site, site.sources / "tool-1.0.tar.gz", status=2)
    assert "pypi:rich" in new(site, "rich", status=2)
    (site.root / "a-1-py3-none-any.whl").write_text("<html>")
    assert "not a wheel" in new(site, site.root / "a-1-py3-none-any.whl", status=2)
    said = new(site, (site.root / "absent-1.0.tar.gz").as_uri(), status=1)
    assert "check the URL" in said and "stoker-new-" not in said
    assert not (site.root / "out").exists()


def test_an_existing_recipe_is_found_before_any_trial(site):
    site.tarball("tool", {"Makefile": "all:\n\tfalse\n"})
    (site.root / "out").mkdir()
    (site.root / "out/tool-1.0.eb").write_text("mine")
    said = new(site, site.sources / "tool-1.0.tar.gz", status=2)
    assert "--force" in said and "Trying" not in said and (site.root / "out/tool-1.0.eb").read_text() == "mine"


def project_with(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return read_project(folder, "tool-1.0.tar.gz")


@pytest.mark.parametrize(
    ("makefile", "expected"),
    [
        ("PREFIX ?= /usr\ninstall:\n\tcp a $(DESTDIR)$(PREFIX)/bin\n", "PREFIX=%(installdir)s"),
        ("BIN = /usr/local/bin/\r\ninstall:\r\n\tcp a ${BIN}\r\n", "BIN=%(installdir)s/bin"),
        ("INSTALL = /usr/bin/install\nTO = $(HOME)/bin\ninstall:\n\t$(INSTALL) a $(TO)\n", "TO=%(installdir)s/bin"),
        ("install:\n\tcp a $(DESTDIR)/bin\n", "DESTDIR=%(installdir)s"),
        ("install:\n\tcp a $(DESTDIR)/usr/bin\n", ""),
        ("install:\n\tcp a /usr/local/bin\n", ""),
        ("all:\n\tcc -I$(PREFIX) a.c\n", ""),
    ],
)
def test_make_install_is_only_run_where_it_can_be_aimed(tmp_path, makefile, expected):
    assert install_places(project_with(tmp_path, {"Makefile": makefile}), ".") == expected


def test_a_perl_distribution_is_checked_by_a_module_that_it_holds(tmp_path):
    files = {"Makefile.PL": "", "META.yml": "name: libwww-perl\nrequires:\n  URI::Escape: 0\n  perl: 5.008\n"}
    project = project_with(tmp_path, files | {"lib/LWP.pm": "", "lib/LWP/Simple.pm": ""})
    assert (main_perl_module(project), extensions_needed(project, "perl")) == ("LWP", ["URI::Escape"])


def test_python_sources_that_were_not_packed_for_pypi(tmp_path):
    setup = "setup(name='Real', version='2.0',\n install_requires=['a[x]>=1',  # it's needed\n \"b\"])\n"
    project = project_with(tmp_path, {"setup.py": setup})
    assert (project.name, project.version, python_requirements(project)) == ("Real", "2.0", ["a[x]>=1", "b"])


@pytest.mark.parametrize(
    ("readme", "expected"),
    [
        ("Use https://brew.sh or https://toolbox.org", ""),
        ("https://travis-ci.org/me/tool https://pkgsrc.se/misc/tool", ""),
        ("https://github.com/you/tool-java https://github.com/me/tool/releases.", "https://github.com/me/tool"),
        ("https://a.org/tool\nHome page: https://example.org/software/", "https://example.org/software/"),
        ("https://a.io and https://tool.example.org/docs/", "https://tool.example.org/docs/"),
    ],
)
def test_the_homepage_is_the_projects_own(tmp_path, readme, expected):
    (folder := tmp_path / "tool-1.0").mkdir()
    assert project_with(folder, {"Makefile": "", "README": readme}).homepage == expected


def test_a_readme_that_introduces_itself_is_no_description(tmp_path):
    readme = "This is the README file for the tool distribution.\nTool prints a greeting.  It is small.\n"
    assert project_with(tmp_path, {"Makefile": "", "README": readme}).description == "Tool prints a greeting."


def test_any_description_stays_text(tmp_path):
    chance = random.Random(1)
    for _ in range(200):
        text = " ".join(
            "".join(chance.choices('ab""\'\\%é{}#', k=chance.randint(1, 6))) for _ in range(chance.randint(1, 40))
        )
        written = draft_text(Project(tmp_path, [], "a", "1", text), SYSTEM, "Bundle", [])
        assert parse_recipe(written, "a-1.eb").description.split() == text.split()
        assert max(map(len, written.splitlines())) <= 120


@pytest.mark.parametrize(
    ("folder", "archive", "files", "expected"),
    [
        ("zlib-1.3.1", "v1.3.1.tar.gz", {"configure": ""}, ("zlib", "1.3.1", "autotools")),
        ("json-c-json-c-0.16", "json-c-0.16.tar.gz", {"configure": ""}, ("json-c", "0.16", "autotools")),
        ("tcl8.6.13", "tcl8.6.13-src.tar.gz", {"configure": ""}, ("tcl", "8.6.13", "autotools")),
        ("abc-2d-1.0-2", "v1.0-2.tar.gz", {"configure": ""}, ("abc-2d", "1.0-2", "autotools")),
        ("boost_1_82_0", "boost_1_82_0.tar.bz2", {"configure": ""}, ("boost", "1.82.0", "autotools")),
        ("libedit-20221030-3.1", "a.tar.gz", {"configure": ""}, ("libedit", "20221030-3.1", "autotools")),
        ("src", "lp-solve_5.5.2.orig.tar.xz", {"Makefile": ""}, ("lp-solve", "5.5.2", "make")),
        ("x-main", "main.zip", {"meson.build": "project('x', 'c',\n version : '0.4')"}, ("x", "0.4", "meson")),
        (
            "abc",
            "a.tgz",
            {"NAMESPACE": "", "DESCRIPTION": "Package: R.oo\r\nVersion: 1.2-3\r\n"},
            ("R.oo", "1.2-3", "r"),
        ),
        ("Try-Tiny-0.31", "Try-Tiny-0.31.tar.gz", {"Makefile.PL": ""}, ("Try-Tiny", "0.31", "perl")),
        ("a_b-1", "a_b-1.tar.gz", {"PKG-INFO": "Name: A.b\nVersion: 1\n", "Makefile": ""}, ("A.b", "1", "python")),
    ],
)
def test_name_version_and_build_system(tmp_path, folder, archive, files, expected):
    (tmp_path / folder).mkdir()
    for name, text in files.items():
        (tmp_path / folder / name).write_text(text)
    project = read_project(tmp_path / folder, archive)
    assert (project.name, project.version, project.systems[0][0]) == expected
