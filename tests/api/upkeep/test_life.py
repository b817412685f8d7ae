"""A prefix that the real `eb` built from public recipes lives through all the chores.

It needs `eb` on PATH, Lmod, and bzip2-1.0.8.tar.gz and unzip60.tar.gz in the folder that $TEST_SOURCES names.
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from stoker.recipe.collection.index import default_collection
from tests.helpers import LMOD, Site

SOURCES = Path(os.environ.get("TEST_SOURCES", "absent"))
LIBRARY, PROGRAM = "bzip2/1.0.8-GCCcore-12.2.0", "UnZip/6.0-GCCcore-12.2.0"
COMPILER = """easyblock = 'SystemCompilerGCC'
name = 'GCCcore'
version = '12.2.0'
homepage = 'https://gcc.gnu.org/'
description = "The host's GCC"
toolchain = SYSTEM
moduleclass = 'compiler'
"""
PATCH = """--- a/bzlib_private.h
+++ b/bzlib_private.h
@@ -39 +39 @@
-#define BZ_VERSION  "1.0.8, 13-Jul-2019"
+#define BZ_VERSION  "1.0.8, patched here"
"""

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (shutil.which("eb") and LMOD.exists()), reason="needs EasyBuild and Lmod"),
    pytest.mark.skipif(not (SOURCES / "unzip60.tar.gz").exists(), reason="needs the sources in $TEST_SOURCES"),
]


def file_name(module):
    return f"{module.replace('/', '-')}.eb"


def is_patched(site):
    done = site.stoker("run", "UnZip", "--", "unzip", "-v")
    assert done.returncode == 0, done.output
    return "patched here" in done.stdout


def test_a_real_stack_is_adopted_patched_rolled_back_locked_repeated_and_tidied(site, ask, run, stale):
    public, options = default_collection(), ["--filter-deps=binutils", "--default-opt-level=noopt"]
    for name in ("bzip2-1.0.8.tar.gz", "unzip60.tar.gz"):
        shutil.copy(SOURCES / name, site.sources)
    version = subprocess.run(["gcc", "-dumpfullversion"], capture_output=True, text=True, check=True).stdout.strip()
    if version != "12.2.0":
        pytest.skip("the recipes are for GCC 12.2.0")
    (site.recipes / "GCCcore-12.2.0.eb").write_text(COMPILER)
    command = ["eb", file_name(PROGRAM), f"--robot={site.recipes}:{public}", f"--prefix={site.prefix}", *options]
    command += [f"--sourcepath={site.sources}", "--allow-use-as-root-and-accept-consequences"]
    env = {**os.environ, "PATH": f"{LMOD.parent}:{os.environ['PATH']}"}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    both = ["--recipes", public]

    adopted = ask("adopt", *both)["installs"]
    assert [(each["module"], each["note"], each["doubtful"]) for each in adopted] == [
        (module, "", []) for module in ("GCCcore/12.2.0", LIBRARY, PROGRAM)
    ]
    assert (run("verify")[1], stale(*both), is_patched(site)) == ("3 intact, 0 not\n", {}, False)

    folder = public / "b/bzip2"
    (site.recipes / "version.patch").write_text(PATCH)
    (site.recipes / file_name(LIBRARY)).write_text(
        (folder / file_name(LIBRARY)).read_text() + "patches += ['version.patch']\n"
    )
    assert stale(*both) == {LIBRARY: ["patch version.patch was added"]}
    states = site.states(file_name(LIBRARY), "--dependents", *both, *options)
    assert states == {"GCCcore/12.2.0": "installed", LIBRARY: "passed", PROGRAM: "passed"}
    assert (is_patched(site), stale(*both)) == (True, {})

    assert [step["module"] for step in ask("rollback", LIBRARY, "--dependents")["rolled_back"]] == [PROGRAM, LIBRARY]
    assert (is_patched(site), run("verify")[0], list(stale(*both))) == (False, 0, [LIBRARY])

    ask("lock", file_name(PROGRAM), *both, *options, "--output", lock := site.root / "stack.lock")
    assert [each["module"] for each in ask("diff", site.prefix, lock)["differences"]] == [LIBRARY]
    second = Site(site.root / "second")
    second.sources = site.sources
    shutil.rmtree(site.recipes)
    site.recipes.mkdir()
    second.build("--lock", lock, "--module-naming-scheme=HierarchicalMNS")
    assert (is_patched(second), ask("diff", second.prefix, lock)["same"]) == (True, True)

    assert ask("remove", "UnZip/*", "--prefix", second.prefix)["removed"] == [PROGRAM]
    assert ask("gc", "--prefix", second.prefix)["removed"] == [LIBRARY, "GCCcore/12.2.0"]
    assert (ask("remove", PROGRAM)["removed"], ask("gc")["removed"]) == ([PROGRAM], [])  # eb made the rest
