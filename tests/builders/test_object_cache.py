import shutil
import subprocess

import pytest


@pytest.mark.skipif(not shutil.which("ccache", path="/usr/local/bin:/usr/bin"), reason="needs ccache")
def test_a_rebuild_compiles_only_what_changed(site):
    def build(answer, flags=""):
        files = {
            "main.c": '#include <stdio.h>\nint answer(void);\nint main(void) { printf("%d", answer()); }\n',
            "answer.c": f"#ifndef MORE\n#define MORE 0\n#endif\nint answer(void) {{ return {answer} + MORE; }}\n",
            "Makefile": "app: main.o answer.o\n\t$(CC) -o app main.o answer.o\n",
        }
        checks = {"files": ["app"], "dirs": []}
        options = {"files_to_copy": ["app"], "sanity_check_paths": checks, "buildopts": f"CFLAGS={flags}"}
        site.build(site.recipe("app", easyblock="MakeCp", files=files, **options), "--use-ccache")
        counts = subprocess.check_output(["ccache", "-d", site.prefix / ".ccache", "--print-stats"], text=True)
        misses = dict(line.split("\t") for line in counts.splitlines())["cache_miss"]
        return subprocess.check_output(site.installed("app") / "app", text=True), int(misses)

    assert build(1) == ("1", 2)
    assert build(2) == ("2", 3)
    assert build(2, "-DMORE=5")[0] == "7"
