"""What a job uses without naming it."""

import os
import shutil
import subprocess
import sys

import pytest

from stoker.ci.footprint.variables import Mentions, of_families
from tests.ci.conftest import program

A = ["a"]
SESSION = {"TERM": "other", "SSH_TTY": "/dev/pts/9", "GITHUB_RUN_ID": "7", "UNRELATED": "1"}


@pytest.mark.parametrize("watch", ["true", "false"])
def test_a_tool_that_make_calls_counts_and_so_does_the_way_to_it(checkout, watch):
    checkout.write(f'[jobs.a]\nrun = "ran; make"\nwatch = {watch}', {"Makefile": "all:\n\ttool"})
    program(checkout.folder / "bin/tool", "true")
    assert checkout.ran() == A
    assert checkout.ran(TERM="other", GITHUB_RUN_ID="7") == []
    program(checkout.folder / "bin/tool", "true # another version")
    assert checkout.ran() == A
    program(checkout.folder / "first/tool", "false")
    assert checkout.ran(status=1, PATH=f"{checkout.folder}/first:{checkout.env['PATH']}") == A
    assert checkout.ran() == []


def test_what_a_job_does_not_use_does_not_count(checkout):
    checkout.write('[jobs.a]\nrun = "ran; cc -c x.c -o /dev/null"', {"x.c": "#include <stdio.h>"})
    assert checkout.ran() == A
    program(checkout.folder / "more/unused", "true")
    assert checkout.ran(PATH=f"{checkout.folder}/more:{checkout.env['PATH']}", **SESSION) == []
    checkout.commit()
    checkout.clone()
    assert checkout.ran() == []


def test_headers_and_variables_of_the_compiler_count(checkout):
    checkout.write('[jobs.a]\nrun = "ran; cc -c x.c -o /dev/null"', {"x.c": "#include <y.h>", "../include/y.h": ""})
    include = str(checkout.folder / "include")
    assert checkout.ran(CPATH=include) == A
    assert checkout.jobs(action="plan")["a"]["reason"] == "$CPATH changed"
    checkout.write(files={"../include/y.h": "#error"})
    assert checkout.ran(status=1, CPATH=include) == A


def test_the_passes_of_two_settings_lie_side_by_side(checkout):
    checkout.write('[jobs.a]\nrun = "ran; sh script"\ninputs = []\noutputs = "out"', {"script": 'echo "$MODE" > out'})
    assert [checkout.ran(), checkout.ran(MODE="fast"), checkout.ran()] == [A, A, []]
    assert checkout.ran(MODE="fast") == []
    assert (checkout.root / "out").read_text() == "fast\n"
    checkout.write(files={"script": "false"})  # which is not among its inputs
    assert checkout.ran(status=1) == A


def test_a_python_package_counts_though_it_is_read_compiled(checkout):
    checkout.write(f"[jobs.a]\nrun = 'ran; {sys.executable} -c \"import lib\"'", {"../site/lib.py": ""})
    checkout.env |= {"PYTHONPATH": str(checkout.folder / "site"), "PYTHONDONTWRITEBYTECODE": ""}
    assert [checkout.ran(), checkout.ran("--afresh"), checkout.ran()] == [A, A, []]
    checkout.write(files={"../site/lib.py": "raise SystemExit(1)"})
    assert checkout.ran(status=1) == A


def test_a_new_python_package_counts(checkout):
    checkout.write(f"[jobs.a]\nrun = 'ran; {sys.executable} -c \"import lib\"'", {"../site-packages/lib.py": ""})
    checkout.env["PYTHONPATH"] = str(checkout.folder / "site-packages")
    assert [checkout.ran(), checkout.ran()] == [A, []]
    checkout.write(files={"../site-packages/plugin.py": ""})
    assert checkout.ran() == A


def test_the_commit_counts_for_a_job_that_asks_for_it(checkout):
    checkout.write(
        '[jobs.a]\nrun = "ran; git describe --tags --always"\ninputs = []\n[jobs.b]\nrun = "ran; git ls-files"'
    )
    checkout.commit()
    assert checkout.ran() == ["a", "b"]
    for change in (("commit", "--allow-empty", "--message=next"), ("tag", "v1")):
        checkout.git(*change)
        assert checkout.ran() == A
    checkout.clone()
    assert checkout.ran() == []


def test_a_program_that_was_looked_for_counts_once_it_is_there(checkout):
    checkout.write('[jobs.a]\nrun = "ran; if command -v linter; then linter; fi"')
    assert checkout.ran() == A
    program(checkout.folder / "bin/linter", "false")
    assert checkout.ran(status=1) == A


def test_an_ignored_file_counts_once_it_is_there(checkout):
    checkout.write('[jobs.a]\nrun = "ran; make"', {"Makefile": "all:\n-include local.mk", ".gitignore": "local.mk"})
    assert checkout.ran() == A
    checkout.write(files={"local.mk": "$(error no)"})
    assert checkout.ran(status=1) == A


def test_an_incremental_job_starts_anew_with_another_compiler(checkout):
    makefile = "all: out/a out/b\nout/%: src/%\n\tmkdir -p out; compiler > $@"
    checkout.write('[jobs.a]\nrun = "ran; make"\noutputs = "out"\nincremental = true', {"Makefile": makefile})
    checkout.write(files={"src/a": "", "src/b": ""})
    program(checkout.folder / "bin/compiler", "echo old")
    checkout.ran()
    checkout.write(files={"README": ""})
    assert checkout.ran() == A  # and finds nothing to do
    program(checkout.folder / "bin/compiler", "echo new")
    assert checkout.ran() == A
    assert {file.read_text() for file in (checkout.root / "out").iterdir()} == {"new\n"}


def test_a_pass_in_which_make_found_nothing_to_do_holds_only_beside_what_it_found(checkout):
    checkout.write('[jobs.a]\nrun = "ran; make"', {"Makefile": "x.o:\n\tcompiler > $@", ".gitignore": "*.o"})
    checkout.commit()
    for script in ("true", "false"):
        program(checkout.folder / "bin/compiler", script)
        assert [checkout.ran(), checkout.ran()] == [A, []]
    checkout.clone()
    assert checkout.ran(status=1) == A


@pytest.mark.parametrize("command", ["pwd > out", "ln -s $PWD/stoker.toml out", "pwd | gzip -9 > out"])
def test_outputs_that_hold_the_checkouts_path_stay_in_it(checkout, command):
    checkout.write(f'[jobs.a]\nrun = "ran; {command}"\noutputs = "out"')
    checkout.commit()
    assert checkout.ran() == A
    first = checkout.root
    checkout.clone()
    assert checkout.ran() == A
    checkout.root = first
    (first / "out").unlink()
    assert checkout.ran() == []


def test_a_module_counts_by_its_contents(checkout, site):
    recipe = site.script("tool", f"cp {checkout.folder}/state value")
    checkout.write('[jobs.a]\nmodules = "tool/1.0"\nrun = "ran; test -s $EBROOTTOOL/value"')
    for state, status, ran in (("good", 0, A), ("good", 0, []), ("", 1, A)):
        checkout.write(files={"../state": state})
        site.build(recipe, "--rebuild")
        assert checkout.ran("--prefix", site.prefix, status=status) == ran


def test_a_module_of_the_site_counts_by_what_the_job_reads(checkout):
    if not shutil.which("lua") and not shutil.which("lua5.1"):
        pytest.skip("needs Lmod")
    checkout.write('[jobs.a]\nmodules = "vendor/1"\nrun = "ran; grep good $DATA"', {"../vendor/data": "good"})
    checkout.write(files={"../modules/vendor/1.lua": f'setenv("DATA", "{checkout.folder}/vendor/data")'})
    checkout.env["MODULEPATH"] = str(checkout.folder / "modules")
    assert [checkout.ran(), checkout.ran()] == [A, []]
    checkout.write(files={"../vendor/data": "bad"})
    assert checkout.ran(status=1) == A


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("Makefile", "ifdef WANTED"),
        ("rules.mk", "all: ; echo $(WANTED)"),
        ("tool", "#!/bin/sh\necho ${WANTED:-no}"),
        ("CMakeLists.txt", "if(DEFINED ENV{WANTED})"),
        ("a.py", "os.environ.get('WANTED')"),
        ("a.py", "NAME = 'WANTED'\nos.environ[NAME]"),
        ("a.c", 'getenv( "WANTED" )'),
        ("a.rs", 'env::var("WANTED")'),
        ("a.f90", "call get_environment_variable('WANTED', v)"),
        ("program", "\x7fELF\0\0getenv\0WANTED\0"),
    ],
)
def test_the_ways_to_name_a_variable(file, text):
    mentions = Mentions()
    mentions.add_file(file, text.encode(), of_project=True)
    assert "WANTED" in mentions.named


def test_variables_of_the_session_count_only_where_the_project_uses_them():
    for of_project in (True, False):
        mentions = Mentions()
        mentions.add_file("tool", b"#!/bin/sh\necho $GITHUB_SHA $PWD", of_project=of_project)
        assert mentions.named == ("GITHUB_SHA",) * of_project
    assert list(of_families(("*",), [*SESSION, "PWD"])) == ["UNRELATED"]


def test_a_new_file_in_a_listed_folder_counts_but_not_one_beside_the_project(checkout):
    checkout.write('[jobs.a]\nrun = "ran; ls ..; cat ../data/*"', {"../data/one": ""})
    assert checkout.ran() == A
    checkout.write(files={"../unrelated": ""})
    assert checkout.ran() == []
    checkout.write(files={"../data/two": ""})
    assert checkout.ran() == A


def test_a_tool_that_was_downloaded_to_a_cache_folder_counts(checkout):
    checkout.write('[jobs.a]\nrun = "ran; sh ../.cache/tool/script"', {"../.cache/tool/script": "true"})
    assert [checkout.ran(), checkout.ran()] == [A, []]
    checkout.write(files={"../.cache/tool/script": "false"})
    assert checkout.ran(status=1) == A


def test_variables_of_a_library_and_those_in_small_letters_count(checkout):
    library = '#include <stdlib.h>\nint f() { return !!getenv("LIBRARY_MODE"); }'
    main = '#include <stdlib.h>\nint f(); int main() { return f() || getenv("mode"); }'
    checkout.write('[jobs.a]\nrun = "ran; ./a.out"', {"f.c": library, "main.c": main})
    shared = checkout.folder / "libf.so"
    subprocess.run(f"cc -shared -fPIC f.c -o {shared} && cc main.c {shared}", shell=True, cwd=checkout.root, check=True)
    assert [checkout.ran(), checkout.ran(**SESSION)] == [A, []]
    assert [checkout.ran(status=1, LIBRARY_MODE="1"), checkout.ran(status=1, mode="1")] == [A, A]


def test_the_compiler_counts_where_ccache_did_not_run_it(checkout):
    checkout.write('[jobs.a]\nrun = "ran; ccache compiler"')
    program(checkout.folder / "bin/ccache", "true")
    program(checkout.folder / "bin/compiler", "true")
    assert [checkout.ran(), checkout.ran(**SESSION)] == [A, []]
    program(checkout.folder / "bin/compiler", "true # another version")
    assert checkout.ran() == A


def test_where_a_link_on_path_leads_counts_for_an_unwatched_job(checkout):
    checkout.write('[jobs.a]\nrun = "ran; tool"\nwatch = false')
    for status in "01":
        program(checkout.folder / status, f"exit {status}")
        os.utime(checkout.folder / status, (1, 1))
        (checkout.folder / "bin/tool").unlink(missing_ok=True)
        (checkout.folder / "bin/tool").symlink_to(checkout.folder / status)
        assert checkout.ran(status=int(status)) == A


def test_path_does_not_count_for_a_program_that_is_run_by_its_path(checkout):
    checkout.write(f'[jobs.a]\nrun = "ran; {shutil.which("cat")} /dev/null"')
    program(checkout.folder / "bin/cat", "false")
    assert checkout.ran() == A
    (checkout.folder / "bin/cat").unlink()
    assert checkout.ran() == []


def test_a_job_that_installs_for_others_runs_again_when_that_is_undone(checkout):
    install = "ran; mkdir ../new && echo 1 > ../new/lib && rm -rf ../site && mv ../new ../site"
    checkout.write(f'[jobs.a]\nrun = "{install}"\n[jobs.b]\nneeds = ["a"]\nrun = "true"')
    assert (checkout.ran(), checkout.ran()) == (A, [])
    (checkout.folder / "site/lib").write_text("of another commit")
    assert (checkout.ran(), checkout.ran()) == (A, [])
