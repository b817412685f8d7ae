import os
import subprocess

import pytest

from stoker.install.aftercare import look_after
from tests.helpers import LMOD
from tests.store.fixtures import install, store_at, write_files


@pytest.mark.parametrize(
    ("version", "folder"), [("8.7.11", ".lmod.d/.cache"), ("8.7.12", ".cache/lmod"), ("9.0", ".cache/lmod")]
)
def test_the_cache_goes_where_that_release_of_lmod_looks(tmp_path, private_home, monkeypatch, version, folder):
    lmod = f"#!/bin/sh\necho 'Modules based on Lua: Version {version}  2022-09-01' >&2\n"
    write_files(tmp_path, {"bin/lmod": lmod, "bin/spider": "#!/bin/sh\necho table\n"})
    write_files(private_home / folder, {"spiderT.x86_64_Linux.lua": "outdated"})
    monkeypatch.setenv("LMOD_CMD", str(tmp_path / "bin/lmod"))
    store = store_at(tmp_path, update_modules_tool_cache=True)
    assert list(look_after([install(store, "pkg/1")], store.settings)) == []
    written = {file.name: file.read_text() for file in (private_home / folder).iterdir()}
    assert written == {"spiderT.lua": "table\n", "moduleT.lua": "table\n"}


@pytest.mark.skipif(not LMOD.exists(), reason="needs Lmod")
def test_lmod_reads_it(tmp_path, private_home, monkeypatch):
    monkeypatch.setenv("LMOD_CMD", str(LMOD))
    monkeypatch.delenv("MODULEPATH", raising=False)
    store = store_at(tmp_path, update_modules_tool_cache=True)
    assert list(look_after([install(store, "pkg/1")], store.settings)) == []
    store.module_file("pkg/1").unlink()  # now only the cache knows it
    env = {"PATH": os.defpath, "HOME": str(private_home), "MODULEPATH": str(store.tree.root)}
    assert "pkg/1" in subprocess.run([LMOD, "bash", "-t", "spider"], env=env, capture_output=True, text=True).stderr
