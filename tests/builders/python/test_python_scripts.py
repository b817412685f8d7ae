"""The programs that a package's own Python runs."""

import subprocess
import sys

from stoker.builders.python.interpreter import SCRIPTS
from tests.builders.python.python_projects import SITE


def test_a_crash_at_exit_fails_the_import_check(tmp_path):
    (tmp_path / "late.py").write_text("import atexit, os; atexit.register(os.kill, os.getpid(), 9)")
    command = [sys.executable, SCRIPTS / "imports.py", "Late=late", "fine=json, os.path", "gone=no_such_module"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert done.returncode == 1
    assert [line for line in done.stderr.splitlines() if line.startswith("error:")] == [
        'error: Late is not usable: "import late" was killed by signal 9',
        'error: gone is not usable: "import no_such_module" failed',
    ]


def test_prefixes_are_site_folders_in_their_order_and_before_pythons_own(tmp_path):
    for prefix in "ab":
        (tmp_path / prefix / SITE / "more").mkdir(parents=True)
    (tmp_path / "b" / SITE / "more.pth").write_text("more\n")
    env = {"PYTHONPATH": str(SCRIPTS), "EBPYTHONPREFIXES": f"{tmp_path}/a::{tmp_path}/absent:{tmp_path}/b"}
    code = "import prefixes, sys; print(*sys.path[1:5])"
    printed = subprocess.check_output([sys.executable, "-B", "-c", code], env=env, text=True)

    assert printed.split() == [
        f"{tmp_path}/a/{SITE}",
        f"{tmp_path}/b/{SITE}",
        f"{tmp_path}/b/{SITE}/more",
        str(SCRIPTS),
    ]
