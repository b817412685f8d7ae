"""`stoker fix`, on small C projects that really fail."""

import json
import shutil
from pathlib import Path

import pytest

from stoker.authoring.fix.extensions import modules_among
from stoker.authoring.fix.honesty import cheats
from stoker.authoring.fix.sanity import elsewhere
from stoker.recipe.reading.reader import parse_recipe, read_recipe
from tests.builders.python.python_projects import BACKEND, add_python, needs_pip, project

MAIN = "int main(void) { return 0; }\n"
RULES = "app: main.c\n\t$(CC) $(CFLAGS) -o app *.c $(LIBS)\n"
CHECK = {"files": ["bin/app"], "dirs": []}


def app(site, files=None, body="", **parameters):
    usual = {"easyblock": "MakeCp", "files_to_copy": [(["app"], "bin")], "sanity_check_paths": CHECK}
    files = {"main.c": MAIN, "Makefile": RULES} if files is None else files
    return site.recipe("app", f"# kept\n{body}", files=files, **(usual | parameters))


def snapshot(folder):
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*")}


def fix(site, recipe, *words, status=0):
    before, prefix = (site.recipes / recipe).read_bytes(), snapshot(site.prefix)
    places = ["--recipes", site.recipes, "--sources", site.sources, "--output", site.root / "out"]
    done = site.stoker("fix", recipe, *places, "--offline", "--json", *words)
    assert done.returncode == status, done.output
    assert (site.recipes / recipe).read_bytes() == before
    assert snapshot(site.prefix) == prefix
    assert (site.root / "out" / recipe).exists() == (status == 0)
    return json.loads(done.stdout) if done.stdout else done.stderr


def kept(answer):
    return [each["what"] for each in answer["tries"] if each["kept"]]


def test_several_faults_at_once(site):
    header = "mkdir include && echo '#define ANSWER 4' > include/answer.h"
    site.build(site.script("answer", header, sanity_check_paths={"files": ["include/answer.h"], "dirs": []}))
    main = "#include <answer.h>\n#include <math.h>\nint shared;\nint main(int n) { return cbrt(n) > ANSWER; }\n"
    files = {"src/main.c": main, "src/other.c": "int shared;\n", "src/Makefile": f"CFLAGS = -O0\n{RULES}", "README": ""}
    answer = fix(site, app(site, files, sanity_check_paths={"files": ["sbin/app"], "dirs": []}))
    assert kept(answer) == [
        "start in src",
        "add the dependency answer/1.0",
        "give make a compiler with -fcommon",
        "link -lm through LIBS",
        "check bin/app for sbin/app",
    ]
    assert "# kept" in (site.root / "out/app-1.0.eb").read_text()
    site.build(site.root / "out/app-1.0.eb")


@pytest.mark.slow
def test_a_dependency_that_is_only_a_recipe_and_keeps_its_files_in_subfolders(site):
    files = {
        "include/deep/deep.h": "int deep(void);",
        "lib/deep/pkgconfig/deep.pc": "Name: d\nDescription: d\nVersion: 1",
    }
    made = [f"mkdir -p {Path(path).parent} && echo '{text}' > {path}" for path, text in files.items()]
    site.script("deep", *made, "echo 'int deep() { return 0; }' | gcc -shared -fPIC -xc - -o lib/deep/libdeep.so")
    makefile = """CFLAGS = -O0
app: main.c own.c
\t$(CC) $(CFLAGS) -c main.c own.c
\tpkg-config --print-errors --exists deep
\t$(CC) -shared -o libown.so own.o
\t$(CC) -o app main.o -ldeep
"""
    main, own = "#include <deep.h>\nint main(void) { return deep(); }\n", "int own; int get(void) { return own; }\n"
    files = {"main.c": main, "own.c": own, "Makefile": makefile}
    answer = fix(site, site.recipe("app", easyblock="ConfigureMake", files=files, sanity_check_paths=CHECK))
    assert kept(answer) == [
        "leave out configure, which it lacks",
        "add the dependency deep/1.0",
        "look in $EBROOTDEEP/include/deep",
        "look in $EBROOTDEEP/lib/deep/pkgconfig",
        "give make a compiler with -fPIC",
        "look in $EBROOTDEEP/lib/deep",
        "build with MakeCp, and copy what it makes",
    ]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("gfortran"), reason="needs gfortran")
def test_old_fortran(site):
    site.script("kinds", "mkdir include && cd include && echo 'module kinds; end' | gfortran -ffree-form -xf95 -c -")
    main = "program p\nuse kinds\ncall s(1)\ncall s(1.0)\nend\n"
    makefile = "FORT = xlf90\nFFLAGS = -qfree\napp:\n\t$(FORT) $(FFLAGS) -o app main.f90 s.f90\n"
    files = {"main.f90": main, "s.f90": "subroutine s(i)\nend\n", "Makefile": makefile}
    answer = fix(site, app(site, files))
    for word in ("gfortran", "kinds", "-fallow-argument-mismatch"):
        assert word in answer["diff"]


@pytest.mark.slow
def test_a_cmake_package_and_both_kinds_of_library(site):
    site.script("Parts", "mkdir -p share/deep/er && touch share/deep/er/PartsConfig.cmake")
    lists = "cmake_minimum_required(VERSION 3.10)\nproject(a C)\nfind_package(Parts REQUIRED)\n"
    files = {"CMakeLists.txt": f"{lists}add_library(a a.c)\ninstall(TARGETS a)\n", "a.c": MAIN}
    check = {"files": ["lib/liba.a", "lib/liba.so"], "dirs": []}
    assert kept(fix(site, site.recipe("app", easyblock="CMakeMake", files=files, sanity_check_paths=check))) == [
        "add the dependency Parts/1.0",
        "look in $EBROOTPARTS/share/deep/er",
        "build twice, for the static and the shared library",
    ]


@pytest.mark.parametrize(
    ("wanted", "present", "found"),
    [
        ("sbin/app", "bin/app", True),
        ("include/app.h", "include/app/app.h", True),
        ("bin/app", "bin/App-2.1", True),
        ("lib/pkgconfig/app.pc", "share/pkgconfig/app.pc", True),
        ("lib/python3.9/site-packages/app.py", "lib/python3.11/site-packages/app.py", True),
        ("bin/app", "share/bash-completion/completions/app", False),
        ("bin/app", "share/app", False),
        ("bin/app", "libexec/tests/app", False),
        ("bin/tool2", "bin/tool1", False),
        ("lib/libx265.so", "lib/libx264.so", False),
        ("lib/libapp.so.3", "lib/libapp.so.1", False),
        ("include/app/config.h", "include/other/config.h", False),
        ("include/config.h", "include/a/config.h include/b/config.h", False),
    ],
)
def test_a_sanity_path_moves_only_to_the_file_that_is_meant(tmp_path, wanted, present, found):
    paths = list(map(Path, present.split()))
    for path in paths:
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).touch(0o755)
    assert elsewhere(Path(wanted), "files", paths, tmp_path, "2.1") == (present if found else None)


def test_a_refused_install_is_the_fault_of_the_recipe(site):
    refusal = "echo \"cp: cannot create regular file '$(BINDIR)/app': Permission denied\"; false"
    makefile = f"BINDIR = /usr/local/bin\nall:\ninstall:\n\t@test $(BINDIR) != /usr/local/bin || {{ {refusal}; }}\n"
    files = {"Makefile": f"{makefile}\tmkdir -p $(BINDIR); touch $(BINDIR)/app\n"}
    recipe = site.recipe(
        "app", easyblock="ConfigureMake", files=files, skipsteps=["configure"], sanity_check_paths=CHECK
    )
    assert kept(fix(site, recipe)) == ["install with BINDIR=%(installdir)s/bin"]


def test_a_namespace_is_no_import_name():
    paths = ["google/protobuf/__init__.py", "google/protobuf/a/b.py", "tests/c.py", "../bin/d.py", "e.cpython-311.so"]
    assert modules_among(paths) == {"google.protobuf", "e"}


def test_a_bundled_project_does_not_pass_for_the_package(site):
    bundled = "all:\ninstall:\n\tmkdir -p $(PREFIX)/bin $(PREFIX)/lib; touch $(PREFIX)/bin/z $(PREFIX)/lib/libz.a\n"
    files = {"src/configure": "#!/bin/sh\nexit 1\n", "zlib/Makefile": bundled}
    fix(site, site.recipe("app", easyblock="ConfigureMake", files=files), status=1)


def test_a_folder_with_other_things_is_no_trial_prefix(site):
    recipe = app(site)
    assert "holds other things" in fix(site, recipe, "--trial-prefix", site.root, "--prefix=/absent", status=2)


def test_the_wrong_builder(site):
    lists = "cmake_minimum_required(VERSION 3.10)\nproject(a NONE)\ninstall(PROGRAMS app DESTINATION bin)\n"
    recipe = site.recipe("app", easyblock="ConfigureMake", files={"CMakeLists.txt": lists, "app": ""})
    assert kept(fix(site, recipe)) == ["build with CMakeMake", "check for what it installs, in place of bin and lib"]
    assert read_recipe(site.root / "out" / recipe).package.parameters["sanity_check_paths"] == CHECK


def test_a_patch_at_the_wrong_level(site):
    (site.recipes / "a.patch").write_text(f"--- x/y/main.c\n+++ x/y/main.c\n@@ -1 +1 @@\n-broken\n+{MAIN}")
    recipe = app(site, {"main.c": "broken\n", "Makefile": RULES}, patches=[("a.patch", 1)])
    assert kept(fix(site, recipe)) == ["apply a.patch at level 2"]
    assert (site.root / "out/a.patch").exists()


def test_a_dependency_in_a_version_that_has_no_recipe(site):
    site.script("lib", version="2.0")
    fix(site, app(site, dependencies=[("lib", "1.0")]))
    assert read_recipe(site.root / "out/app-1.0.eb").dependencies[0].version == "2.0"


def needing_a_header(site):
    return app(site, {"main.c": f"#include <answer.h>\n{MAIN}", "Makefile": RULES})


def test_a_try_is_stopped_when_the_time_is_spent(site):
    site.script("answer", "sleep 500", "mkdir include && touch include/answer.h")
    answer = fix(site, needing_a_header(site), "--max-time=2s", status=1)
    assert [(each["what"], each["result"]) for each in answer["tries"]] == [
        ("add the dependency answer/1.0", "stopped")
    ]
    assert "budget" in answer["reason"]


def test_no_try_builds_an_interpreter(site):
    site.recipe("Perl", easyblock="EB_Perl", files={"Configure": ""})
    site.script("answer", "mkdir include && touch include/answer.h", needs=["Perl"])
    answer = fix(site, needing_a_header(site), "--jobs=1", status=1)
    assert [each["result"] for each in answer["tries"]] == ["too costly"]
    assert "`stoker build Perl-1.0.eb`, or add --use-host Perl" in answer["reason"]
    assert "would first have to build Perl/1.0" in fix(site, app(site, needs=["Perl"]), status=1)


def test_the_users_files_in_the_output_folder_stay(site):
    (site.recipes / "a.patch").write_text("--- a/main.c\n+++ b/main.c\n@@ -1 +1 @@\n-broken\n+still broken\n")
    recipe = app(site, {"main.c": "broken\n", "Makefile": RULES}, patches=[("a.patch", 3)])
    (site.root / "out").mkdir()
    (mine := site.root / "out/a.patch").write_text("edited since")
    refusal = fix(site, recipe, status=2)
    assert "--force replaces it" in refusal and "Building" not in refusal
    assert mine.read_text() == "edited since"


def test_a_stand_in_that_the_prefix_has_is_still_one_in_the_trials(site):
    site.script("below", "false")
    site.script("make", needs=["below"], sanity_check_paths={"files": ["bin/make", "bin/remake"], "dirs": []})
    recipe = app(site, {"Makefile": "app:\n\tremake\n"}, needs=["make"])
    site.build(recipe, "--use-host=make", status=1)
    answer = fix(site, recipe, "--use-host=make", "--jobs=1", status=1)
    assert answer["findings"][0]["summary"] == "the host's stand-in for make/1.0 lacks bin/remake"


def test_a_missing_source_is_wanted_in_the_users_folder(site):
    recipe = app(site)
    (site.sources / "app-1.0.tar.gz").unlink()
    said = fix(site, recipe, status=1)
    assert f"put it in {site.sources}" in said and "stoker-trials" not in said
    assert f"it is not in {site.recipes} or {site.sources}\n" in said


def test_the_installs_of_a_hierarchical_prefix_are_used(site):
    once = f"test ! -e {site.root}/built"
    site.build(site.script("lib", once), "--module-naming-scheme=HierarchicalMNS")
    (site.root / "built").touch()
    assert fix(site, app(site, needs=["lib"]))["fixed"]


def test_a_makefile_that_calls_the_compiler_by_name(site):
    files = {"main.c": "inline int f(void) { return 0; }\nint main(void) { return f(); }\n"}
    answer = fix(site, app(site, files | {"Makefile": "app:\n\t@gcc -o app main.c\n"}))
    assert kept(answer) == ["write -fgnu89-inline into the rules of Makefile"]


def test_code_for_another_version_of_a_dependency(site):
    for version in ("1.0", "2.0"):
        site.script("answer", f"mkdir include && echo 'enum {{ V{version[0]} }};' > include/answer.h", version=version)
    files = {"main.c": "#include <answer.h>\nint main(void) { return V2; }\n", "Makefile": RULES}
    assert kept(fix(site, app(site, files, needs=["answer"]))) == ["take answer/2.0 in place of 1.0"]


def test_a_configure_script_that_does_not_say_what_it_lacks(site):
    site.script("answer")
    asks = 'test -n "$EBROOTANSWER" || echo "checking for ask in -lanswer... no"'
    files = {"configure": f"#!/bin/sh\n{asks}\necho configure: error: sorry; exit 1\n"}
    answer = fix(site, site.recipe("app", easyblock="ConfigureMake", files=files), status=1)
    assert [(each["what"], each["result"]) for each in answer["tries"]] == [
        ("add the dependency answer/1.0", "further")
    ]


def test_the_furthest_recipe_is_kept_though_its_failure_has_no_kind(site):
    files = {"src/configure": "#!/bin/sh\nexit 1\n", "README": ""}
    answer = fix(site, site.recipe("app", easyblock="ConfigureMake", files=files), status=1)
    assert kept(answer) == ["start in src"]
    assert "start_dir = 'src'" in Path(answer["file"]).read_text()


def test_a_script_that_lost_its_mode_is_not_the_machines_fault(site):
    answer = fix(site, app(site, {"Makefile": "app:\n\t./make.sh\n", "make.sh": "touch app\n"}))
    assert kept(answer) == ["make ./make.sh executable"]


def test_a_try_whose_source_is_missing_does_not_end_the_search(site):
    (rules := site.root / "rules.toml").write_text("""format = 1
[[rule]]
id = "part"
kind = "compile-error"
text = ["lacks a part"]
summary = "a part is missing"
example = "it lacks a part"
edits = [
  {do = "set", parameter = "exts_list", value = [["part", "1", {sources = ["absent.tgz"], easyblock = "Tarball"}]]},
  {do = "append", parameter = "buildopts", text = "PART=1"},
]
""")
    makefile = "app:\n\t@test -n '$(PART)' || { echo it lacks a part; false; }\n\ttouch app\n"
    first, second = fix(site, app(site, {"Makefile": makefile}), "--rules", rules)["tries"]
    assert (first["result"], second["result"]) == ("no further", "built") and "absent.tgz" in first["detail"]


def test_a_race(site):
    makefile = "all: made.h app\nmade.h:\n\tsleep 2; touch made.h\n" + RULES
    answer = fix(site, app(site, {"main.c": f'#include "made.h"\n{MAIN}', "Makefile": makefile}), "--jobs=2")
    assert answer["diff"].count("\n+") == 3 and "+maxparallel = 1" in answer["diff"]


@pytest.mark.parametrize(
    ("files", "parameters"),
    [
        ({"main.c": MAIN, "Makefile": f"{RULES}check:\n\t@echo FAIL: one; false\n"}, {"runtest": "check"}),
        (None, {"sanity_check_paths": {"files": ["bin/app", "bin/absent"], "dirs": []}}),
        (None, {"body": f"checksums = ['{'0' * 64}']"}),
    ],
    ids=["test", "path", "checksum"],
)
def test_a_real_fault_is_not_hidden(site, files, parameters):
    fix(site, app(site, files, **parameters), status=1)


def test_the_machine_is_blamed_for_its_own_fault(site):
    makefile = "app:\n\t@echo 'cc1: error writing to a.s: No space left on device'; false\n"
    answer = fix(site, app(site, {"Makefile": makefile}), status=1)
    assert "the machine's" in answer["reason"] and not answer["tries"]


def test_a_rule_of_the_site_proposes_edits_but_may_not_cheat(site):
    (rules := site.root / "rules.toml").write_text("""format = 1
[[rule]]
id = "flavour"
kind = "compile-error"
text = ["choose the flavour"]
match = 'flavour (?P<subject>\\w+)'
summary = "no flavour"
example = "choose the flavour plain"
edits = [
  {do = "set", parameter = "skipsteps", value = ["build"]},
  {do = "append", parameter = "buildopts", text = "FLAVOUR={subject}"},
]
""")
    makefile = "app:\n\t@test -n '$(FLAVOUR)' || { echo choose the flavour plain; false; }\n\ttouch app\n"
    recipe = app(site, {"Makefile": makefile})
    assert "`stoker fix app-1.0.eb` has something to try" in site.build(recipe, "--rules", rules, status=1).output
    answer = fix(site, recipe, "--rules", rules)
    assert [each["result"] for each in answer["tries"]] == ["refused", "built"]


HEAD = "name = 'a'\nversion = '1'\nhomepage = 'h'\ndescription = 'd'\ntoolchain = SYSTEM\neasyblock = 'PythonPackage'\n"
HEAD += "sources = ['a.tgz']\npatches = ['a.patch']\nruntest = 'check'\n"
HEAD += "sanity_check_paths = {'files': ['a', 'b'], 'dirs': []}\n"


@pytest.mark.parametrize(
    "line",
    [
        "runtest = False",
        "testopts = '-i'",
        "buildopts = '|| true'",
        "buildopts = '-i'",
        "installopts = '-ki PREFIX=a'",
        "configopts = '-DBUILD_TESTS:BOOL=NO'",
        "buildopts = 'LDFLAGS=-Wl,--unresolved-symbols=ignore-all'",
        "configopts = '-DBUILD_TESTING=OFF'",
        "patches = []",
        f"checksums = ['{'0' * 64}']",
        "skipsteps = ['sanitycheck']",
        "toolchainopts = {'rpath': False}",
        "sanity_check_paths = {'files': ['a', 'a'], 'dirs': []}",
        "options = {'modulename': False}",
    ],
)
def test_what_counts_as_cheating(line):
    old = parse_recipe(HEAD, "a.eb")
    assert cheats(old, parse_recipe(HEAD + line, "a.eb"))
    assert not cheats(old, parse_recipe(HEAD + "configopts = '--enable-shared'", "a.eb"))


@needs_pip
def test_a_python_package_that_lacks_python(site):
    add_python(site)
    files = project("app", **{"backend.py": f"import os\nassert 'EBROOTPYTHON' in os.environ\n{BACKEND}"})
    (step,) = kept(fix(site, site.recipe("app", easyblock="PythonPackage", files=files)))
    assert step.startswith("add the dependency Python/")
