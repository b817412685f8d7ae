"""Wherever an install lies, the folders that a build system derives from it lie inside it."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.builders.dry import trace

CMAKE_LISTS = """
cmake_minimum_required(VERSION 3.10)
project(demo NONE)
include(GNUInstallDirs)
foreach(kind SYSCONFDIR LOCALSTATEDIR RUNSTATEDIR SHAREDSTATEDIR LIBDIR)
  file(APPEND folders "${CMAKE_INSTALL_FULL_${kind}}\\n")
endforeach()
"""
PLACES = ["/opt/site/software/demo/1.0", "/usr/software/demo/1.0", "/software/demo/1.0"]


def configure(easyblock, install_dir, folder, **parameters):
    """Only the configure command really runs, so nothing is written to the install."""
    (command,) = trace(easyblock, given={"install_dir": Path(install_dir)}, **parameters).commands("configure")
    (folder / "objects").mkdir()
    command = command.replace("/build/demo-1.0", str(folder))
    subprocess.run(command, shell=True, cwd=folder / "objects", check=True, capture_output=True)


def cmake_folders(install_dir, folder, **parameters):
    (folder / "CMakeLists.txt").write_text(CMAKE_LISTS)
    configure("CMakeMake", install_dir, folder, **parameters)
    return [line.removeprefix(f"{install_dir}/") for line in (folder / "folders").read_text().splitlines()]


needs_cmake = pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")


@needs_cmake
@pytest.mark.parametrize("install_dir", PLACES)
def test_cmake(install_dir, tmp_path):
    assert cmake_folders(install_dir, tmp_path) == ["etc", "var", "var/run", "com", "lib"]


@needs_cmake
@pytest.mark.parametrize(
    ("parameters", "folders"),
    [
        ({"configopts": "-DCMAKE_INSTALL_SYSCONFDIR=conf"}, ["conf", "var", "var/run"]),
        ({"configopts": "-DCMAKE_INSTALL_LOCALSTATEDIR:PATH=state"}, ["etc", "state", "state/run"]),
        ({"configopts": "-DCMAKE_INSTALL_LOCALSTATEDIR=/var/ours"}, ["etc", "/var/ours", "/var/ours/run"]),
        ({"configopts": "-DCMAKE_INSTALL_PREFIX=%(installdir)s/a"}, ["a/etc", "a/var", "a/var/run"]),
        ({"install_target_subdir": "a"}, ["a/etc", "a/var", "a/var/run"]),
        (
            {"configure_cmd": "cmake ..", "configopts": "-DCMAKE_INSTALL_PREFIX=%(installdir)s"},
            ["etc", "var", "var/run"],
        ),
    ],
)
def test_in_opt_a_recipes_own_folders_mean_what_they_mean_elsewhere(parameters, folders, tmp_path):
    assert cmake_folders(PLACES[0], tmp_path, **parameters)[:3] == folders


@pytest.mark.skipif(not shutil.which("meson"), reason="needs Meson")
@pytest.mark.parametrize("install_dir", PLACES)
def test_meson(install_dir, tmp_path):
    (tmp_path / "meson.build").write_text("project('demo')\n")
    configure("MesonNinja", install_dir, tmp_path)
    options = json.loads((tmp_path / "objects/meson-info/intro-buildoptions.json").read_text())
    folders = {option["name"]: option["value"] for option in options if option["section"] == "directory"}
    assert [folders[name] for name in ("prefix", "sysconfdir", "localstatedir")] == [install_dir, "etc", "var"]
    assert [folder for folder in folders.values() if folder.startswith("/")] == [install_dir]
