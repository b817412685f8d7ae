"""What the snapshots of R, Go, Julia and their kin can't show."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from stoker.actions import Read, SetEnv
from stoker.errors import InputError, StokerError
from stoker.modules.model import SetVariable
from stoker.testing import transcript
from tests.builders.dry import recipe_of, trace

GCC = {"name": "GCCcore", "version": "13.3.0"}


@pytest.mark.parametrize(
    ("toolchain", "optarch", "level"),
    [
        (GCC, None, "v2"),
        (GCC, "GENERIC", "v1"),
        (GCC, "march=x86-64-v4", "v4"),
        ({"name": "system", "version": ""}, None, None),
    ],
)
def test_go_compiles_for_the_cpu_that_the_build_key_names(toolchain, optarch, level):
    def answer(action):
        return "flags: cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3 avx" if isinstance(action, Read) else None

    given = {"answer": answer, **({"optarch": optarch} if optarch else {})}
    done = trace("GoPackage", toolchain=toolchain, given=given)
    assert [each.values["GOAMD64"] for each in done.actions(SetEnv) if "GOBIN" in each.values] == [level]


def test_an_r_package_without_a_version_is_not_taken_for_installed():
    trace("EB_R", name="R", exts_list=["stats"])
    with pytest.raises(InputError, match="R package without a source"):
        trace("EB_R", name="R", exts_list=["ggplot2"])


def test_reticulate_gives_a_bundles_module_its_python():
    given = {"exts_defaultclass": "RPackage", "dependencies": [("Python", "3.12")]}
    module = trace("Bundle", exts_list=[("reticulate", "1")], **given).build.module
    assert SetVariable("RETICULATE_PYTHON", "/Python/bin/python") in module.changes


def test_the_sources_that_julia_and_opam_imply():
    (source,) = recipe_of("JuliaBundle", exts_list=[("JSON", "0.21")]).extensions[0].sources
    assert (source.filename, source.download_filename) == ("JSON-0.21.tar.gz", "v0.21.tar.gz")
    assert recipe_of("EB_OCaml", exts_list=[("dune", "3")]).extensions[0].sources == ()


def test_julia_must_be_a_dependency():
    with pytest.raises(StokerError, match="Julia is not among the dependencies"):
        trace("JuliaPackage")


def test_the_module_of_a_conda_installer_hides_no_libraries(site):
    folders = "$2/bin $2/etc $2/pkgs $2/include $2/lib/python3.12/site-packages"
    files = "$2/{etc,pkgs,include,lib,lib/python3.12/site-packages}/a $2/bin/{conda,pydoc,python,sqlite3}"
    (site.sources / "install.sh").write_text(f"#!/bin/bash\nmkdir -p {folders} && touch {files}\n")
    site.build(site.recipe("a", easyblock="EB_Anaconda", sources=["install.sh"], modextrapaths={"CPATH": "etc"}))
    lines = [line for line in site.module_file("a").read_text().splitlines() if line.startswith("prepend_path")]
    assert [line.split('"')[1] for line in lines] == ["CPATH", "PATH"]
    assert "etc" in lines[0]


@pytest.mark.skipif(not shutil.which("rpmbuild"), reason="needs rpmbuild")
def test_an_rpm_that_was_not_made_to_be_moved(site):
    head = "Name: a\nVersion: 1\nRelease: 1\nSummary: s\nLicense: MIT\nBuildArch: noarch\n%description\nd\n"
    (spec := site.root / "a.spec").write_text(
        f"{head}%install\ninstall -D /bin/zcat %{{buildroot}}/usr/bin/moved\n%files\n/usr/bin/moved\n"
    )
    subprocess.run(["rpmbuild", "-bb", "--define", f"_topdir {site.root}/rpm", spec], check=True, capture_output=True)
    shutil.copy(next(site.root.glob("rpm/RPMS/*/*.rpm")), site.sources / "a.rpm")
    checks = {"sanity_check_paths": {"files": ["usr/bin/moved"], "dirs": []}, "sanity_check_commands": ["moved --help"]}
    site.build(site.recipe("a", easyblock="Rpm", sources=["a.rpm"], **checks))
    assert not shutil.which("moved")


def test_an_r_package_gets_a_config_guess_that_knows_the_machine(tmp_path):
    recipe = Path(__file__).parents[1] / "snapshots/generic/r_package.eb"
    (renew,) = re.findall(r"(?m)^\$ (.*config.guess.*)", transcript(recipe, arch="aarch64"))
    for folder, script in {"old": "exit 1\n", "new": "echo own\n"}.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "config.guess").write_text(script)
    subprocess.run(re.sub(r"/build\S*", ".", renew), shell=True, cwd=tmp_path, check=True)
    assert b"-linux" in subprocess.check_output(["sh", tmp_path / "old/config.guess"])
    assert (tmp_path / "new/config.guess").read_text() == "echo own\n"
