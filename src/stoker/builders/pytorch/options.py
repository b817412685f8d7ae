"""The variables that PyTorch's setup.py reads."""

from stoker.builders import CORES, Builder, at_least, cuda_capabilities, quoted

# The variable, the dependency that turns it on, and the first and the first later version without it.
_FEATURES = (
    ("USE_FFMPEG", "FFmpeg", "1", "2.4"),
    ("USE_GFLAGS", "gflags", "1", "99"),
    ("USE_GLOG", "glog", "1", "99"),
    ("USE_CUDSS", "cuDSS", "2.5", "99"),
    ("USE_CUSPARSELT", "cuSPARSELt", "2.7", "99"),
    ("USE_UCC", "UCC-CUDA", "1.13", "99"),
    ("USE_SYSTEM_UCC", "UCC-CUDA", "1.13", "99"),
    ("USE_SYSTEM_EIGEN_INSTALL", "Eigen", "1", "99"),
    ("USE_SYSTEM_PYBIND11", "pybind11", "1.10", "99"),
)
_NOT_ON_POWER = ("USE_NNPACK", "USE_QNNPACK", "USE_PYTORCH_QNNPACK", "USE_XNNPACK", "USE_FBGEMM")


def cuda_architectures(builder: Builder) -> str:
    if not (capabilities := cuda_capabilities(builder.context)):
        hint = "name them, as in --cuda-compute-capabilities 8.0,9.0"
        raise builder.error(f"{builder.name} needs GPUs to build for", hint=hint)
    return ";".join(capabilities)


def assignments(builder: Builder, custom: list[str], build_type: str) -> list[str]:
    """Shell words. The recipe's `custom` ones replace those of the same name."""
    version = builder.version
    values: dict[str, object] = {
        "PYTORCH_BUILD_VERSION": version,
        "PYTORCH_BUILD_NUMBER": 1,
        "VERBOSE": 0,
        "MAX_JOBS": 1 if builder.core_limit() == 1 else CORES,
        "BUILD_CUSTOM_PROTOBUF": 0 if builder.dependency("protobuf") else None,
        "USE_IBVERBS": 1,
        "USE_ROCM": 0 if at_least(version, "2") else None,
        "USE_METAL": None if at_least(version, "2.4") else 0,
        "CMAKE_BUILD_TYPE": build_type or ("Debug" if builder.toolchain_option("debug") else "Release"),
        **_blas(builder),
        **_cuda(builder),
        **dict.fromkeys(_NOT_ON_POWER, 0 if builder.arch == "ppc64le" else None),
    }
    named = {name for name, package in builder.context.loaded.items() if package.direct}  # not all that those load
    for name, dependency, first, end in _FEATURES:
        if at_least(version, first) and not at_least(version, end):
            values[name] = 1 if dependency in named else 0 if at_least(version, "2.7") else None
    taken = {word.partition("=")[0] for word in custom}
    own = (f"{name}={quoted(value)}" for name, value in values.items() if value is not None and name not in taken)
    return [*custom, *own]


def _blas(builder: Builder) -> dict[str, object]:
    if mkl := builder.dependency("imkl"):
        return {"BLAS": "MKL", "INTEL_MKL_DIR": builder.env.get("MKLROOT") or mkl.root}
    for name, short in (("FlexiBLAS", "flexi"), ("OpenBLAS", "open"), ("BLIS", "blis")):
        if builder.dependency(name):
            return {"BLAS": name, "WITH_BLAS": short}
    return {"BLAS": "Eigen"}


def _cuda(builder: Builder) -> dict[str, object]:
    if not builder.dependency("CUDA"):
        return {"USE_CUDA": 0}
    cudnn, nccl = builder.dependency("cuDNN"), builder.dependency("NCCL")
    return {
        "USE_CUDA": 1,
        "CUDNN_LIB_DIR": cudnn and cudnn.root / "lib64",
        "CUDNN_INCLUDE_DIR": cudnn and cudnn.root / "include",
        "USE_SYSTEM_NCCL": nccl and 1,
        "NCCL_INCLUDE_DIR": nccl and nccl.root / "include",
    }
