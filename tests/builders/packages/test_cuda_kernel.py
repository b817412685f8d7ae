"""A kernel of our own, built with the host's nvcc and, where there is a GPU, run on it."""

import json
import shutil
import subprocess

import pytest

from stoker.plan.cuda import detect_capabilities

pytestmark = pytest.mark.skipif(shutil.which("nvcc") is None, reason="needs nvcc")
needs_gpu = pytest.mark.skipif(not detect_capabilities(), reason="needs an NVIDIA GPU")

KERNEL = r"""
#include <cstdio>

__global__ void square(int *numbers, int *architecture) {
    numbers[threadIdx.x] = threadIdx.x * threadIdx.x;
#ifdef __CUDA_ARCH__
    *architecture = __CUDA_ARCH__;
#endif
}

int main() {
    int results[101] = {}, *on_gpu, sum = 0;
    cudaMalloc(&on_gpu, sizeof results);
    square<<<1, 100>>>(on_gpu, on_gpu + 100);
    cudaMemcpy(results, on_gpu, sizeof results, cudaMemcpyDeviceToHost);
    for (int i = 0; i < 100; i++) sum += results[i];
    printf("sum %d on architecture %d: %s\n", sum, results[100], cudaGetErrorString(cudaGetLastError()));
    return sum != 328350;
}
"""

MAKEFILE = """
squares: squares.cu
\t$(CUDA_HOME)/bin/nvcc $(foreach n,$(GPUS),-gencode=arch=compute_$n,code=sm_$n) $< -o $@
check: squares
\t./squares
"""


def squares(site):
    site.recipe("CUDA", easyblock=None, version="13.0.0", sources=["cuda.run"])
    return site.recipe(
        "squares",
        easyblock="MakeCp",
        files={"squares.cu": KERNEL, "Makefile": MAKEFILE},
        dependencies=[("CUDA", "13.0.0")],
        buildopts="GPUS='%(cuda_int_space_sep)s'",
        runtest="check",
        files_to_copy=[(["squares"], "bin")],
        sanity_check_paths={"files": ["bin/squares"], "dirs": []},
    )


def test_the_hosts_toolkit_builds_for_the_chosen_gpus(site):
    site.build(squares(site), "--use-host", "CUDA", "--cuda-compute-capabilities", "8.0,9.0", "--skip-tests")

    program = (site.installed("squares") / "bin/squares").read_bytes()
    assert b"-arch sm_80" in program
    assert b"-arch sm_90" in program
    assert b"-arch sm_75" not in program
    assert (site.installed("CUDA", "13.0.0") / "bin/nvcc").is_file()


@needs_gpu
def test_the_gpu_is_detected_and_runs_the_test(site):
    site.build(squares(site), "--use-host", "CUDA")

    architecture = detect_capabilities()[0].replace(".", "")
    assert f"sum 328350 on architecture {architecture}0: no error" in site.log("squares")


@needs_gpu
def test_a_pipelines_job_sees_a_gpu_only_if_it_asks_for_one(tmp_path, stoker):
    (tmp_path / "squares.cu").write_text(KERNEL)
    subprocess.run(["nvcc", "-arch=native", "squares.cu", "-o", "squares"], cwd=tmp_path, check=True)
    (tmp_path / "stoker.toml").write_text(
        '[jobs.with]\ngpus = 1\nrun = "./squares"\ninputs = ["squares"]\n'
        '[jobs.without]\nrun = "! ./squares"\ninputs = ["squares"]\n'
    )

    done = stoker("ci", "run", "--cache", tmp_path / "cache", "--json", cwd=tmp_path)
    states = {job["name"]: job["state"] for job in json.loads(done.stdout)["jobs"]}
    assert states == {"with": "passed", "without": "passed"}, done.stderr
