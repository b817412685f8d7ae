"""CUDA, cuDNN and NCCL, from imitations of NVIDIA's files."""

import json
import os
import shlex
import shutil
import subprocess

import pytest

from tests.builders.dry import trace
from tests.builders.packages.nvidia import add_cuda, add_cudnn
from tests.builders.python.python_projects import with_module

needs_gcc = pytest.mark.skipif(shutil.which("gcc") is None, reason="needs gcc")


def test_a_build_refuses_to_start_without_the_licences_and_a_dry_run_warns(site):
    add_cuda(site)
    recipe = add_cudnn(site)

    assert "--accept-eula-for CUDA,cuDNN" in site.build(recipe, status=2).stderr
    assert "agreement of cuDNN must" in site.build(recipe, "--accept-eula-for", "CUDA", status=2).stderr
    assert not site.installed("CUDA", "12.6.0").exists()
    dry = site.build(recipe, "--dry-run")
    assert "licence agreement of CUDA and cuDNN" in dry.stderr
    assert "./cuda-installer --silent" in dry.stdout
    assert "licence agreement: cuDNN" in site.stoker("plan", recipe).stdout


@needs_gcc
def test_the_toolkit_and_cudnn_are_installed_and_usable(site):
    add_cuda(site, host_compilers=["g++"])
    site.build(add_cudnn(site), "--accept-eula-for", ".*")
    root = site.installed("CUDA", "12.6.0")

    env = json.loads(
        with_module(site, "cuDNN/9.5.0.50", "python3", "-c", "import json, os; print(json.dumps(dict(os.environ)))")
    )
    assert (env["CUDA_HOME"], env["CUDNN_HOME"]) == (str(root), str(site.installed("cuDNN", "9.5.0.50")))
    assert f"{root}/stubs/lib64" in env["LIBRARY_PATH"].split(":")
    assert "stubs" not in env["LD_LIBRARY_PATH"]
    assert str(root) not in env["PATH"].split(":")
    assert sorted(os.listdir(root / "stubs/lib")) == ["libcuda.so", "libcuda.so.1"]
    assert (root / "lib64/libcupti.so").is_file()
    assert (root / "include/cupti.h").is_file()
    assert (root / "pkgconfig/cudart.pc").read_text() == f"cudaroot={root}\n"
    assert with_module(site, "CUDA/12.6.0", "nvcc_g++", "a.cu") == "-ccbin=g++ a.cu"
    assert subprocess.run([root / "bin/nvcc_g++", "-ccbin=clang"], capture_output=True).returncode == 2


def test_a_failure_of_the_installer_is_named(site):
    done = site.build(add_cuda(site, installopts="--fail"), "--accept-eula-for", "CUDA", status=1)
    assert "NVIDIA's installer exited with 3" in done.output


@pytest.mark.parametrize(
    ("chosen", "flags"),
    [
        ((), "-gencode=arch=compute_70,code=sm_70"),
        (("8.0", "9.0a"), "-gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90a,code=sm_90a"),
    ],
)
def test_nccl_is_built_for_the_sites_gpus_or_else_the_recipes(chosen, flags):
    done = trace("EB_NCCL", cuda_compute_capabilities=["7.0"], given={"cuda_compute_capabilities": chosen})
    options = f"NVCC_GENCODE={shlex.quote(flags)} PREFIX=/install"
    assert done.commands() == [f"make {options}", f"make install {options}"]
