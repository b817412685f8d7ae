"""TensorFlow's own tests: one pass on the CPU, and one on the GPUs."""

import shlex

from msgspec import Struct

from stoker.builders import CORES, Asking, Builder, Note, Probe, as_list, words


class Pass(Struct, frozen=True):
    device: str
    selection: str  # options and targets, which `bazel build` takes too
    jobs: str


def passes_for(builder: Builder) -> Asking[list[Pass]]:
    skipped = builder.settings.skip_tests or "test" in builder.option("skipsteps")
    if skipped or not (builder.option("runtest") and builder.option("test_targets")):
        return []
    limit = builder.option("test_max_parallel")
    cpu = _selection(builder, "cpu", "--test_env=CUDA_VISIBLE_DEVICES=-1", builder.option("testopts"))
    passes = [Pass("CPU", cpu, str(limit or CORES))]
    if builder.dependency("CUDA") is None:
        return passes
    gpus = yield from _count_gpus(builder)
    if not gpus:
        yield Note("TensorFlow's GPU tests are not run, as this machine has no GPU", warning=True)
        return passes
    gpus = min(gpus, int(limit or gpus))
    sharing = f"--test_env=TF_GPU_COUNT={gpus} --test_env=TF_TESTS_PER_GPU=1"
    gpu = _selection(builder, "gpu", sharing, builder.option("testopts_gpu") or builder.option("testopts"))
    return [*passes, Pass("GPU", gpu, str(gpus))]


def _selection(builder: Builder, device: str, *options: str) -> str:
    tags = builder.option(f"test_tag_filters_{device}")
    targets = " ".join(as_list(builder.option("test_targets"))).split()
    return words(
        "--build_tests_only --test_env=HOME --test_timeout=3600",
        tags and shlex.join([f"--test_tag_filters={tags}", f"--build_tag_filters={tags}"]),
        *options,
        "--",
        shlex.join(targets),
    )


def _count_gpus(builder: Builder) -> Asking[int]:
    """Of those that a batch system allots, if it does."""
    listing = yield Probe("nvidia-smi --list-gpus", placeholder="GPU 0")
    present = sum(line.startswith("GPU ") for line in (listing or "").splitlines())
    if (visible := builder.env.get("CUDA_VISIBLE_DEVICES")) is None:
        return present
    return min(present, sum(name not in ("", "-1", "NoDevFiles") for name in visible.split(",")))
