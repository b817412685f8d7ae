"""One pool of cores, with real make and ninja. Jobs wait for each other instead of for the clock."""

import shutil

import pytest

# A job announces itself, waits until so many have ever run at once, and notes how many run beside it.
JOB = """#!/bin/bash
cd {board}
mkdir running/$1
for _ in $(seq 1200); do
  [ $(ls running | wc -l) -ge {wanted} ] && touch reached
  [ -e reached ] && break
  sleep 0.05
done
sleep 0.1
ls running | wc -l >> counts
rmdir running/$1
[ -e reached ]
"""
INSTALLED = {"files_to_copy": ["job"], "sanity_check_paths": {"files": ["job"], "dirs": []}}


@pytest.fixture
def board(tmp_path):
    (tmp_path / "board/running").mkdir(parents=True)
    return tmp_path / "board"


def most_at_once(board):
    return max(map(int, (board / "counts").read_text().split()))


def make_package(site, board, name, wanted, jobs=6, **parameters):
    targets = " ".join(f"{name}{number}" for number in range(jobs))
    files = {"job": JOB.format(board=board, wanted=wanted), "Makefile": f"all: {targets}\n{targets}:\n\t./job $@\n"}
    return site.recipe(name, easyblock="MakeCp", files=files, **INSTALLED, **parameters)


def test_one_make_gets_the_whole_pool(site, board):
    site.build(make_package(site, board, "a", wanted=4), "-j", 4)
    assert most_at_once(board) == 4


def test_several_makes_never_exceed_the_pool(site, board):
    site.build(*(make_package(site, board, name, wanted=3) for name in "abcd"), "-j", 3)
    assert most_at_once(board) == 3


def test_independent_serial_packages_overlap(site, board):
    site.build(*(make_package(site, board, name, wanted=2, jobs=2, maxparallel=1) for name in "ab"), "-j", 4)
    assert most_at_once(board) == 2


def test_tokens_of_a_killed_make_return_to_the_pool(site, board):
    makefile = "all: a b c\na b:\n\tsleep 60\nc:\n\tkill -9 $$PPID\n"
    killed = site.recipe("killed", easyblock="MakeCp", files={"Makefile": makefile, "job": ""}, **INSTALLED)
    gate = site.script("gate", f"until grep -qs 'failed in' {site.prefix}/logs/killed/1.0.log; do sleep 0.05; done")
    later = make_package(site, board, "later", wanted=4, needs=["gate"])
    states = site.states(killed, gate, later, "-j", 4, status=1)
    assert states == {"killed/1.0": "failed", "gate/1.0": "passed", "later/1.0": "passed"}
    assert most_at_once(board) == 4


def test_the_parallel_template_is_the_share_that_is_held(site):
    site.build(site.script("a", "echo %(parallel)s > cores"), "-j", 5)
    assert (site.installed("a") / "cores").read_text() == "5\n"


@pytest.mark.skipif(not (shutil.which("ninja") and shutil.which("cmake")), reason="needs cmake and ninja")
def test_ninja_keeps_to_its_share(site, board):
    targets = "".join(f"add_custom_target(t{n} ALL ${{CMAKE_SOURCE_DIR}}/job t{n})\n" for n in range(5))
    lists = f"cmake_minimum_required(VERSION 3.10)\nproject(n NONE)\n{targets}install(FILES job DESTINATION .)\n"
    files = {"job": JOB.format(board=board, wanted=2), "CMakeLists.txt": lists}
    lists_only = {"sanity_check_paths": INSTALLED["sanity_check_paths"], "install_cmd": "cmake --install . #"}
    site.build(site.recipe("n", easyblock="CMakeNinja", files=files, **lists_only), "-j", 2)
    assert most_at_once(board) == 2


@pytest.mark.skipif(not shutil.which("ninja"), reason="needs ninja")
def test_a_ninja_that_starts_late_has_all_its_cores_at_once(site, board):
    """Ninja 1.13 would miss the tokens of a jobserver that are not there as it starts."""
    steps = "rule job\n  command = ./job $out\n" + "".join(f"build t{n}: job\n" for n in range(4))
    files = {"job": JOB.format(board=board, wanted=4), "build.ninja": steps}
    only_build = {"skipsteps": ["configure", "install", "sanitycheck"], "prebuildopts": "sleep 0.3 &&"}
    recipe = site.recipe("n", easyblock="CMakeNinja", files=files, **only_build)
    site.build(recipe, "-j", 4, "--keep-env", "PATH")
    assert most_at_once(board) == 4
