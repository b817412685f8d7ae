"""A site's licence reaches the vendor's installer, and its key reaches nothing else."""

import json
import os
import subprocess
import sys
import tarfile

import pytest
import zstandard

KEY = "31415-92653-58979-32384-62643"
RECIPE = """easyblock = 'EB_MATLAB'
name = 'MATLAB'
version = '2024b'
homepage = 'https://example.org'
description = 'An installer that repeats its answers'
toolchain = SYSTEM
sources = ['matlab.tar']
license_server = 'licences.example.org'
"""
INSTALLER = """#!/bin/bash
cat "$2"
grep -q '^fileInstallationKey=31415-' "$2" || exec echo 'Error: You have entered an invalid File Installation Key.'
cd "$(sed -n 's/^destinationFolder=//p' "$2")" && mkdir -p bin/glnxa64 toolbox/local java/jar
touch bin/glnxa64/MATLAB bin/matlab toolbox/local/classpath.txt java/jar/a.jar
"""


@pytest.fixture
def site(tmp_path):
    (tmp_path / "install").write_text(INSTALLER)
    with tarfile.open(tmp_path / "matlab.tar", "w") as archive:
        archive.add(tmp_path / "install", "install")
    (tmp_path / "out").mkdir()

    def stoker(*words, more="", **variables):
        (tmp_path / "MATLAB-2024b.eb").write_text(RECIPE + more)
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "out"), **variables}
        env |= {"STOKER_PREFIX": str(tmp_path / "out/prefix"), "STOKER_RECIPES": str(tmp_path), "STOKER_OFFLINE": "1"}
        command = [sys.executable, "-m", "stoker", *map(str, words)]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    return stoker


def files_with_key(folder):
    def content(file):
        return zstandard.open(file).read() if file.suffix == ".zst" else file.read_bytes()

    return [file for file in folder.rglob("*") if file.is_file() and KEY.encode() in content(file)]


@pytest.mark.parametrize("given", [{"more": f"key = ['{KEY}']\n"}, {"EB_MATLAB_KEY": KEY}], ids=["recipe", "variable"])
def test_a_key_reaches_only_the_installer(site, tmp_path, given):
    status, said = site("build", "MATLAB-2024b.eb", "--json", **given)
    assert status == 0, said
    said += site("show", "MATLAB-2024b.eb", "--json", **given)[1]
    said += site("build", "MATLAB-2024b.eb", "--dry-run", "--rebuild", **given)[1]
    assert "fileInstallationKey=[removed]" in said
    assert KEY not in said
    assert files_with_key(tmp_path / "out") == []
    (manifest,) = (tmp_path / "out/prefix/software").rglob("*manifest*.json")
    assert json.loads(manifest.read_text())["holds_secrets"] == ["a licence"]


def test_a_missing_key_is_named_and_a_refused_one_fails(site):
    status, said = site("build", "MATLAB-2024b.eb")
    assert status == 1
    assert "export EB_MATLAB_KEY" in said
    status, said = site("build", "MATLAB-2024b.eb", EB_MATLAB_KEY="27182-81828-45904")
    assert status == 1
    assert "invalid File Installation Key" in said
    assert "27182" not in said
