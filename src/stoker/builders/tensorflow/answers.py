"""The variables that answer the questions of TensorFlow's configure script, and of its Bazel rules."""

import re
from pathlib import Path

from stoker.builders import Asking, Builder, Loaded, Read, at_least, cuda_capabilities, leading
from stoker.builders.python.interpreter import Interpreter
from stoker.builders.tensorflow.system_libs import SystemLib

OWN_PYTHON = "2.14"  # from here on Bazel downloads a Python, and packages for it
OWN_CUDA = "2.18"  # and from here on CUDA, unless it is shown one

_DECLINED = (
    *("TF_CUDA_CLANG", "TF_DOWNLOAD_CLANG", "TF_NEED_CLANG"),
    *("TF_NEED_OPENCL", "TF_NEED_ROCM", "TF_SET_ANDROID_WORKSPACE"),
)


def for_configure(builder: Builder, python: Interpreter, libs: list[SystemLib], tools: Path) -> Asking[dict[str, str]]:
    values = {
        **dict.fromkeys(_DECLINED, "0"),
        "CC": str(tools / builder.toolchain.compiler.c),
        "CXX": str(tools / builder.toolchain.compiler.cxx),
        "CC_OPT_FLAGS": builder.env.get("CXXFLAGS") or "-O2",
        "PYTHON_BIN_PATH": python.executable,
        "PYTHON_LIB_PATH": str(builder.install_dir / python.site_dirs[0]),
        "TF_SYSTEM_LIBS": ",".join(lib.name for lib in libs),
        "TF_NEED_CUDA": "0",
    }
    if (with_xla := builder.option("with_xla")) is not None:
        values["TF_ENABLE_XLA"] = "1" if with_xla else "0"
    if (protobuf := builder.dependency("protobuf")) and any(lib.dependency == "protobuf" for lib in libs):
        values["PROTOBUF_INCLUDE_PATH"] = str(protobuf.root / "include")
    if cuda := builder.dependency("CUDA"):
        values |= {
            "TF_NEED_CUDA": "1",
            "CUDA_TOOLKIT_PATH": str(cuda.root),
            "GCC_HOST_COMPILER_PATH": str(tools / builder.toolchain.compiler.c),
            "GCC_HOST_COMPILER_PREFIX": str(tools),
        }
        is_new = at_least(builder.version, OWN_CUDA)
        values |= _local_cuda(builder, cuda) if is_new else (yield from _installed_cuda(builder, cuda))
    return {name: value for name, value in values.items() if value}


def for_repositories(builder: Builder, python: Interpreter) -> dict[str, str]:
    """What configure doesn't pass on."""
    values = {"TF_PYTHON_VERSION": python.short_version} if at_least(builder.version, OWN_PYTHON) else {}
    if at_least(builder.version, "2.17"):
        values["WHEEL_NAME"] = "tensorflow"
    if at_least(builder.version, OWN_CUDA) and builder.dependency("CUDA"):
        packages = filter(None, map(builder.dependency, ("CUDA", "cuDNN", "NCCL")))
        values["TF_CUDA_PATHS"] = ",".join(str(package.root) for package in packages)
        values |= {"TF_CUDNN_VERSION": _cudnn(builder).version, "TF_NEED_TENSORRT": "0"}
        if nccl := builder.dependency("NCCL"):
            values["TF_NCCL_VERSION"] = nccl.version
    return values


def _cudnn(builder: Builder) -> Loaded:
    if (cudnn := builder.dependency("cuDNN")) is None:
        raise builder.error("TensorFlow with CUDA needs cuDNN", "dependencies", hint="add cuDNN to `dependencies`")
    return cudnn


def _local_cuda(builder: Builder, cuda: Loaded) -> dict[str, str]:
    cudnn, nccl = _cudnn(builder), builder.dependency("NCCL")
    targets = (f"sm_{capability.replace('.', '')}" for capability in cuda_capabilities(builder.context))
    return {
        "CUDA_NVCC": "1",
        "HERMETIC_CUDA_VERSION": cuda.version,
        "HERMETIC_CUDNN_VERSION": cudnn.version,
        "HERMETIC_CUDA_COMPUTE_CAPABILITIES": ",".join(targets),
        "LOCAL_CUDA_PATH": str(cuda.root),
        "LOCAL_CUDNN_PATH": str(cudnn.root),
        "LOCAL_NCCL_PATH": str(nccl.root) if nccl else "",
    }


def _installed_cuda(builder: Builder, cuda: Loaded) -> Asking[dict[str, str]]:
    cudnn, nccl, tensorrt = _cudnn(builder), builder.dependency("NCCL"), builder.dependency("TensorRT")
    header = (yield Read(cuda.root / "include/cublas_api.h")) or ""
    cublas = re.findall(r"#define CUBLAS_VER_(?:MAJOR|MINOR|PATCH) +(\d+)", header)  # numbered apart from CUDA
    values = {
        "TF_CUDA_PATHS": str(cuda.root),
        "TF_CUDA_VERSION": leading(cuda.version, 2),
        "TF_CUDA_COMPUTE_CAPABILITIES": ",".join(cuda_capabilities(builder.context)),
        "TF_CUBLAS_VERSION": ".".join(cublas),
        "CUDNN_INSTALL_PATH": str(cudnn.root),
        "TF_CUDNN_VERSION": leading(cudnn.version, 3),
        "TF_NEED_TENSORRT": "1" if tensorrt else "0",
    }
    if nccl:
        values |= {"NCCL_INSTALL_PATH": str(nccl.root), "TF_NCCL_VERSION": nccl.version}
    if tensorrt:
        values |= {"TENSORRT_INSTALL_PATH": str(tensorrt.root), "TF_TENSORRT_VERSION": leading(tensorrt.version, 3)}
    return values
