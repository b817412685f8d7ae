"""`stoker fix`, on small C projects that really fail."""

import json

import pytest

from stoker.authoring.fix.honesty import cheats
from stoker.recipe.reading.reader import parse_recipe, read_recipe

MAIN = "int main(void) { return 0; }\n"
RULES = "app: main.c\n\t$(CC) $(CFLAGS) -o app *.c $(LIBS)\n"
CHECK = {"files": ["bin/app"], "dirs": []}


def app(site, files=None, body="", **parameters):
    usual = {"easyblock": "MakeCp", "files_to_copy": [(["app"], "bin")], "sanity_check_paths": CHECK}
    files = {"main.c": MAIN, "Makefile": RULES} if files is None else files
    return site.recipe("app", f"# kept\n{body}", files=files, **(usual | parameters))


def fix(site, recipe, *words, status=0):
    before = (site.recipes / recipe).read_bytes()
    places = ["--recipes", site.recipes, "--sources", site.sources, "--output", site.root / "out"]
    done = site.stoker("fix", recipe, *places, "--offline", "--json", *words)
    assert done.returncode == status, done.output
    assert (site.recipes / recipe).read_bytes() == before
    assert not site.installed("app").exists()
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
