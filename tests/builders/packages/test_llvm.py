"""LLVM's stages, and the judging of lit's output."""

import random
import re
import subprocess
from pathlib import Path

import pytest

from stoker.actions import Completed, Note, Run, SetEnv, Write
from stoker.builders import StokerError
from stoker.builders.llvm.lit import counted_failures
from tests.builders.dry import trace

GCCCORE = {"name": "GCCcore", "version": "14.3.0"}
REAL_LLD = [lld for lld in Path("/usr/lib").glob("llvm-*/bin/ld.lld") if lld.with_name("clang").exists()]


def summary(failed=(), timed_out=()):
    lists = {"Timed Out": timed_out, "Failed": failed}
    text = "".join(
        f"{'*' * 20}\n{kind} Tests ({len(names)}):\n" + "".join(f"  {name}\n" for name in names) + "\n"
        for kind, names in lists.items()
        if names
    )
    counts = "".join(f"  {kind:17}: {len(names):5} (0.01%)\n" for kind, names in lists.items() if names)
    return f"{text}\nTesting Time: 9.10s\n\nTotal Discovered Tests: 99\n  Expectedly Failed:     7 (0.1%)\n{counts}"


def llvm(output="", settings=None, **parameters):
    def answer(action):
        return Completed(2, output) if isinstance(action, Run) and "check-all" in action.command else None

    given = {"answer": answer, **(settings or {})}
    return trace("EB_LLVM", given=given, **{"name": "LLVM", "version": "20.1.8", "toolchain": GCCCORE, **parameters})


def test_failures_beyond_the_limit_are_named():
    output = summary(["LLVM :: a.ll", "Clang :: b.c"], ["LLVM :: slow.ll"])
    with pytest.raises(StokerError, match=r"3 of LLVM's tests failed, and test_suite_max_failed allows 2: LLVM :: a"):
        llvm(output, test_suite_max_failed=2)


@pytest.mark.parametrize(
    "choice",
    [
        {"test_suite_max_failed": 2},
        {"test_suite_max_failed": 1, "test_suite_ignore_timeouts": True},
        {"test_suite_max_failed": 1, "test_suite_ignore_patterns": ["a.ll"]},
        {"settings": {"ignore_test_failure": True}},
    ],
)
def test_failures_that_are_allowed_stay_as_a_warning(choice):
    dry = llvm(summary(["LLVM :: a.ll"], ["LLVM :: slow.ll"]), **choice)
    assert any(note.warning and "tests failed" in note.text for note in dry.actions(Note, "test"))


def test_tests_that_did_not_compile_are_no_pass():
    with pytest.raises(StokerError, match="did not run to their end"):
        llvm("make: *** [Makefile:1: check-all] Error 2\n", test_suite_max_failed=100)


def test_every_failure_is_counted_wherever_the_output_is_cut():
    chance = random.Random(1)
    for _ in range(200):
        names = [f"LLVM :: {number}.ll" for number in range(chance.randrange(6))]
        output = summary(["lit :: inner.py"]) + summary(names)
        assert counted_failures(output, ["Failed"], []) == names
        cut = output[chance.randrange(output.rindex("Testing Time")) :]
        assert len(counted_failures(cut, ["Failed"], [])) == len(names)


def test_each_stage_is_compiled_and_linked_by_the_one_before():
    dry = llvm(build_lld=True, skip_all_tests=True)
    first, second, third = (command for command in dry.commands() if command.startswith("cmake"))
    assert "CMAKE_C_COMPILER" not in first
    assert "-DCMAKE_C_COMPILER=/build/llvm.obj.1/bin/clang " in second
    assert "-DCMAKE_C_COMPILER=/build/llvm.obj.2/bin/clang " in third
    assert ["flang" in command.replace("FLANG", "") for command in (first, second, third)] == [False, False, True]
    wrappers = [write.text for write in dry.actions(Write, "build") if write.path.name == "ld.lld"]
    assert "exec /build/llvm.obj.2/bin/ld.lld -rpath" in wrappers[-1]


def test_a_library_that_only_a_build_tool_needs_is_not_linked():
    (command,) = llvm(minimal=True, skip_all_tests=True, builddependencies=[("zstd", "1.5.7")]).commands("configure")
    assert "-DLLVM_ENABLE_ZSTD=OFF" in command


@pytest.mark.skipif(not REAL_LLD, reason="needs Debian's clang and lld")
def test_a_real_clang_links_through_the_wrapper_of_lld(tmp_path):
    real = REAL_LLD[0]
    dry = llvm(build_lld=True, skip_all_tests=True)
    wrapper = next(write for write in dry.actions(Write, "build") if write.path.name == "ld.lld")
    assert {"COMPILER_PATH": str(wrapper.path.parent)} in [change.values for change in dry.actions(SetEnv, "build")]
    (tmp_path / "ld.lld").write_text(wrapper.text.replace("/build/llvm.obj.1/bin/ld.lld", str(real)))
    (tmp_path / "ld.lld").chmod(0o755)
    link = f"echo 'int main(void) {{}}' | {real.with_name('clang')} -fuse-ld=lld -xc - && ./a.out && readelf -d a.out"
    env = {"PATH": "/usr/bin:/bin", "COMPILER_PATH": str(tmp_path)}
    shown = subprocess.run(link, shell=True, cwd=tmp_path, env=env, text=True, capture_output=True, check=True).stdout
    assert re.search(r"\(RPATH\).*\[/install/lib:.*:/install/lib/\w+-unknown-linux-gnu", shown)
