import os
import resource
import shutil
import subprocess
from types import SimpleNamespace

import msgspec
import pytest

from stoker.system.namespaces import Isolation
from stoker.system.sandbox import confine
from stoker.system.tracing.trace import Trace, is_among
from stoker.system.tracing.watching import UnwatchableError, watch


def watched(script, folder):
    def work():
        return b"%d" % subprocess.run(script, shell=True, cwd=folder).returncode

    return watch(work, SimpleNamespace(begin=lambda: None, add=lambda _: None), listen=True)


def trace_of(script, folder):
    answer = confine(lambda: msgspec.msgpack.encode(watched(script, folder)), Isolation())
    status, trace = msgspec.msgpack.decode(answer, type=tuple[bytes, Trace])
    if not trace.is_complete:
        pytest.skip("this system lets no process be watched")
    assert status == b"0"
    return trace


def test_what_is_read_run_and_written(tmp_path):
    folder = os.fsencode(tmp_path)
    (tmp_path / os.fsdecode(b"caf\xe9")).touch()
    trace = trace_of("mkdir a; cd a; cat ../caf* > x; cd ..; mv a b; cat b/x; ln -s b/x y; ! cat gone", tmp_path)
    read = {path: bool(opened.stamp) for path, opened in trace.read.items() if path.startswith(folder)}
    assert read == {folder + b"/caf\xe9": True, folder + b"/gone": False}
    assert os.fsencode(shutil.which("cat")) in trace.run
    assert [is_among(folder + path, trace.written) for path in (b"/b/x", b"/y", b"/gone")] == [True, True, False]


def test_a_sanitizer_still_finds_a_leak(tmp_path):
    (tmp_path / "a.c").write_text("#include <stdlib.h>\nint main() { for (int i = 9; i--;) if (!malloc(9)) return 0; }")
    trace_of("cc -fsanitize=address a.c && ! ./a.out 2> said && grep -q 'detected memory leaks' said", tmp_path)


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to become another user")
def test_a_program_that_needs_privileges_is_not_started_without_them():
    def as_a_user():
        os.setuid(54321)
        try:
            watched("su --version", "/")
        except UnwatchableError as program:
            return os.fsencode(str(program))
        return b""

    assert confine(as_a_user, Isolation()).endswith(b"/su")


def test_what_the_work_used_counts_for_the_caller(tmp_path):
    def has_a_child_on_its_account():
        watched("true", tmp_path)
        return b"%d" % bool(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)

    assert confine(has_a_child_on_its_account, Isolation()) == b"1"
