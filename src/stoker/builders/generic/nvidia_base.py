"""NVIDIA's HPC SDK. Its installer knows no parts, so those that the recipe doesn't ask for are removed afterwards."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from stoker.actions import Actions, Remove, Substitute
from stoker.builders.base import SanityPaths
from stoker.builders.cuda import cuda_capabilities, toolkit_variables
from stoker.builders.generic.packed_binary import PackedBinary
from stoker.builders.helpers import HEADERS, at_least, leading, matches, quoted
from stoker.builders.parameters import Parameter
from stoker.toolchains.mpi import NVIDIA_HPCX

_CXX_PROGRAM = "echo '#include <ranges>\nint main() {}' > minimal.cpp && nvc++ -std=c++20 minimal.cpp -o minimal"
_FILES_OF = {
    "mpi": ("comm_libs/mpi", "comm_libs/hpcx", "comm_libs/openmpi*", "comm_libs/*/hpcx", "comm_libs/*/openmpi*"),
    "nccl": ("comm_libs/nccl", "comm_libs/*/nccl"),
    "nvshmem": ("comm_libs/nvshmem", "comm_libs/*/nvshmem"),
    "math_libs": ("math_libs",),
    "profilers": ("profilers",),
    "cuda": ("cuda/bin", "cuda/include", "cuda/lib64", "cuda/*/bin", "cuda/*/include", "cuda/*/lib64"),
}
_HPCX = "comm_libs/{cuda}/hpcx/latest"
_FOLDERS_OF = {  # and what each has for the module
    "compilers": {"compilers": "bin lib man"},
    "cuda": {"cuda/{cuda}": "bin lib64 include"},
    "mpi": {
        f"{_HPCX}/ucx": "bin lib lib/ucx include lib/pkgconfig",
        f"{_HPCX}/ucc": "bin lib lib/ucc include",
        f"{_HPCX}/hcoll": "bin lib include lib/pkgconfig",
        f"{_HPCX}/sharp": "bin lib include lib/pkgconfig",
        f"{_HPCX}/nccl_rdma_sharp_plugin": "lib",
        f"{_HPCX}/ompi": "lib include lib/pkgconfig",
        "comm_libs/hpcx": "bin",
    },
    "math_libs": {"math_libs/{cuda}": "lib64 include"},
    "nccl": {"comm_libs/{cuda}/nccl": "lib include"},
    "nvshmem": {"comm_libs/{cuda}/nvshmem": "lib include"},
    "profilers": {"profilers/Nsight_Compute": ".", "profilers/Nsight_Systems": "bin"},
}
_VARIABLES_FOR = {
    **dict.fromkeys(("bin", "."), ("PATH",)),
    **dict.fromkeys(("lib", "lib64"), ("LD_LIBRARY_PATH", "LIBRARY_PATH")),
    **dict.fromkeys(("lib/ucx", "lib/ucc"), ("LD_LIBRARY_PATH",)),
    "include": (HEADERS,),
    "lib/pkgconfig": ("PKG_CONFIG_PATH",),
    "man": ("MANPATH",),
}
_LIBRARY = ("lib64/lib{}.so", "include/{}.h")
_HPCX_VARIABLES = {
    "": "HPCX_DIR HPCX_HOME",
    **{
        name: f"HPCX_{name.upper()}_DIR"
        for name in ("ucx", "ucc", "hcoll", "sharp", "nccl_rdma_sharp_plugin", "clusterkit")
    },
    "ompi": "HPCX_MPI_DIR HPCX_OSHMEM_DIR OPAL_PREFIX OMPI_HOME MPI_HOME OSHMEM_HOME SHMEM_HOME",
    "ompi/tests": "HPCX_MPI_TESTS_DIR",
    "ompi/tests/osu-micro-benchmarks": "HPCX_OSU_DIR",
    "ompi/tests/osu-micro-benchmarks-cuda": "HPCX_OSU_CUDA_DIR",
}


class NvidiaBase(PackedBinary):
    ignores = ["install_cmd", "install_cmds", "prepend_to_path", "staged_install"]
    default_cuda_version = Parameter[str | None](None)
    module_add_cuda = Parameter[bool](False)
    module_add_math_libs = Parameter[bool](False)
    module_add_nccl = Parameter[bool](False)
    module_add_nvshmem = Parameter[bool](False)
    module_add_profilers = Parameter[bool](False)
    module_byo_compilers = Parameter[bool](False)
    module_nvhpc_own_mpi = Parameter[bool](False)

    eula = "NVHPC"
    oldest = "22.7"

    @property
    def home(self) -> str:
        return f"Linux_{self.arch}/{self.version}"

    def offered(self) -> set[str]:
        """The parts that the module leads to."""
        switches = {
            "compilers": not self.module_byo_compilers,
            "cuda": self.module_add_cuda or not self.dependency("CUDA"),
            "math_libs": self.module_add_math_libs,
            "mpi": self.module_nvhpc_own_mpi,
            "nccl": self.module_add_nccl,
            "nvshmem": self.module_add_nvshmem,
            "profilers": self.module_add_profilers,
        }
        return {part for part, is_on in switches.items() if is_on}

    def cuda_version(self) -> str:
        """Two numbers: of the CUDA that is a dependency, or else of the one of its own that the recipe chooses."""
        cuda = self.dependency("CUDA")
        version = (cuda and cuda.version) or self.default_cuda_version or self.env.get("EBNVHPCCUDAVER")
        if not version and self.context.dry_run and self.dependency("nvidia-compilers"):
            return "CUDA"  # that module will say
        if not version:
            hint = "depend on CUDA, or set default_cuda_version to one that the SDK holds, such as '12.8'"
            raise self.error(f"{self.name} doesn't know which CUDA to use", "default_cuda_version", hint)
        return leading(version, 2)

    def install(self) -> Actions:
        cuda, gpus = self.cuda_version(), cuda_capabilities(self.context)
        chosen = ((r"DESIREDCUDA=\$.*", f"DESIREDCUDA={cuda}"),)  # or it asks this machine's driver
        yield Substitute(self.start_dir / "install_components/install", chosen, required=True)
        env = {"NVHPC_DEFAULT_CUDA": cuda, "NVHPC_INSTALL_DIR": str(self.install_dir), "NVHPC_SILENT": "true"}
        if len(gpus) == 1:
            env["NVHPC_STDPAR_CUDACC"] = gpus[0].replace(".", "")
        yield self.run_step("install", "./install", env=env)
        home = self.install_dir / self.home
        script = home / "compilers/bin/makelocalrc"
        yield Substitute(script, (("^PATH=/", "#PATH=/"),))  # it must find the stack's GCC, and not the system's
        if at_least(self.version, "22.9"):
            yield self.run(quoted(script), "-x", quoted(script.parent))
        else:
            yield self.run(quoted(script), "-x", quoted(home / "compilers"), "-g77 /")
        for part, patterns in _FILES_OF.items():
            for pattern in () if part in self.offered() else patterns:
                for path in (yield from matches(pattern, home)):
                    yield Remove(path)

    def search_paths(self) -> dict[str, Any]:
        cuda, paths = self.cuda_version(), defaultdict(list, CMAKE_MODULE_PATH=["cmake"])
        offered = self.offered()
        for part, folders in _FOLDERS_OF.items():
            for folder, kinds in folders.items() if part in offered else ():
                for kind in kinds.split():
                    for name in _VARIABLES_FOR[kind]:
                        paths[name].append(f"{folder.format(cuda=cuda)}/{kind}".removesuffix("/."))
        if "compilers" in offered:
            paths["CMAKE_PREFIX_PATH"] = ["compilers"]
        return {name: [f"{self.home}/{path}" for path in own] for name, own in paths.items()}

    def module_variables(self) -> dict[str, str | Path]:
        home, version = self.install_dir / self.home, self.cuda_version()
        variables: dict[str, str | Path] = {"NVHPC": self.install_dir, "EBNVHPCCUDAVER": version}
        if gpus := cuda_capabilities(self.context):
            variables["EBNVHPCCUDACC"] = ",".join(gpus)
        if "cuda" in self.offered():
            variables |= toolkit_variables(home / "cuda")
        elif cuda := self.dependency("CUDA"):
            variables["NVHPC_CUDA_HOME"] = cuda.root
        if "mpi" in self.offered():
            hpcx = home / _HPCX.format(cuda=version)
            variables |= {name: hpcx / path for path, names in _HPCX_VARIABLES.items() for name in names.split()}
            if self.dependency("CUDA"):
                variables["NVCOMPILER_COMM_LIBS_HOME"] = home / "comm_libs" / version
        return variables

    def sanity_paths(self) -> SanityPaths:
        files = [f"compilers/bin/{name}" for name in ("nvc", "nvc++", "nvfortran")]
        signs = {
            "cuda": [f"cuda/{self.cuda_version()}/{file}" for file in ("bin/cuda-gdb", "lib64/libcudart.so")],
            "mpi": [f"comm_libs/mpi/bin/{name}" for name in ("mpirun", "mpicc", "mpifort")],
            "math_libs": [f"math_libs/{form.format(name)}" for name in ("cublas", "cufftw") for form in _LIBRARY],
        }
        files += [file for part, own in signs.items() if part in self.offered() for file in own]
        folders = [f"compilers/{name}" for name in ("bin", "include", "lib", "man")]
        return [f"{self.home}/{file}" for file in files], [f"{self.home}/{folder}" for folder in folders]

    def sanity_commands(self) -> list[str]:
        commands = [f"{name} -v" for name in ("nvc", "nvc++", "nvfortran")] + [_CXX_PROGRAM]
        if "mpi" in self.offered():
            source = '"$HPCX_MPI_TESTS_DIR/examples/hello_c.c"'
            settings = " ".join(f"{name}={value}" for name, value in NVIDIA_HPCX.test_environment.items())
            commands += [f"{name} --version" for name in ("mpicc", "mpicxx", "mpifort", "mpif90")]
            commands.append(f"mpicc {source} -o hello && {settings} {NVIDIA_HPCX.launch(2)} ./hello")
        return commands
