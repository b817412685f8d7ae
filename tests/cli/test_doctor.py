import json
import resource
import shutil

import pytest

from stoker.api import examining
from stoker.settings import settings_under


def checks(done):
    return {check["subject"]: check for check in json.loads(done.stdout)["checks"]}


@pytest.mark.skipif(not all(map(shutil.which, ("g++", "make", "patch"))), reason="needs a compiler")
def test_a_machine_that_can_build(stoker, tmp_path):
    done = stoker("doctor", "--prefix", tmp_path / "new", "--json")
    assert done.returncode == 0, done.stdout
    assert checks(done)["C++ compiler"]["state"] == "ok"
    assert not (tmp_path / "new").exists()


def test_each_fault_comes_with_advice(stoker, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    (tmp_path / "gcc").symlink_to("/bin/false")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("EASYBUILD_IGNORE_CHECKSUMS", "1")
    words = ["--prefix", tmp_path / "file", "--build-dir", tmp_path / "a b", "--keep-env", "PATH", "--backend", "slurm"]
    done = stoker(
        "doctor", *words, "-j9999", "--json", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
    )
    faults = {subject: check for subject, check in checks(done).items() if check["state"] != "ok"}
    assert done.returncode == 1
    assert {"configuration", "C compiler", "C++ compiler", "installs", "paths", "Slurm", "limits"} <= faults.keys()
    assert "cores and memory" in faults
    assert all(check["advice"] for check in faults.values())


@pytest.mark.parametrize("option", ["--group", "--hooks"])
def test_what_the_configuration_names_must_be_there(stoker, tmp_path, option):
    check = checks(stoker("doctor", "--prefix", tmp_path, option, "absent", "--json"))["configuration"]
    assert (check["state"], "absent" in check["finding"]) == ("failed", True)


def test_a_small_disk_and_a_module_tool_without_lua(tmp_path, monkeypatch):
    assert examining.folder_check("builds", tmp_path, "--build-dir", 10**9).state != "ok"
    (tool := tmp_path / "modulecmd").write_text("#!/bin/sh\necho Modules Release 5.2.0 >&2\n")
    tool.chmod(0o755)
    monkeypatch.setenv("LMOD_CMD", str(tool))
    assert "Tcl" in examining.module_tool(settings_under(tmp_path)).advice
    assert examining.module_tool(settings_under(tmp_path, module_syntax="Tcl")).state == "ok"
