"""Xmipp: three repositories, which its own script configures and installs, and SCons builds."""

from pathlib import Path
from typing import Any

from stoker.builders import (
    Actions,
    ChangeDir,
    Copy,
    Link,
    Remove,
    SanityPaths,
    SCons,
    SetEnv,
    Substitute,
    leading,
    only_match,
)

_PARTS = ("xmippCore", "xmipp", "xmippViz")
_NVCC_FLAGS = "-v --x cu -D_FORCE_INLINES -Xcompiler -fPIC -Wno-deprecated-gpu-targets --std=c++17 --extended-lambda"


class Xmipp(SCons):
    def unpack(self) -> Actions:
        yield from super().unpack()
        for name in ("xmippCore", "xmippViz"):  # patches know them by these names
            yield Link(self.start_dir / "src" / name, f"{name}-{self.version}")

    def configure(self) -> Actions:
        yield SetEnv({"XMIPP_NOSCIPION": "True"})
        yield self.run_step("config", "./xmipp config noAsk")
        external = self.start_dir / "src/xmipp/external"
        if self.dependency("CUDA"):
            advisor = yield from only_match("src/cuFFTAdvisor-*", self.start_dir, "dir")
            for folder in (external, advisor.parent):
                yield Link(folder / "cuFFTAdvisor", str(advisor))
        lines = (
            (rf"^{name}\s*=.*", f"{name} = {value}".replace("\\", r"\\")) for name, value in self._settings().items()
        )
        yield Substitute(self.start_dir / "xmipp.conf", tuple(lines))
        yield SetEnv({**self._tools(), **self._python_headers()})

    def _tools(self) -> dict[str, str]:
        """For SCons, which gets them as variables too."""
        env, java = self.env, self.dependency("Java")
        tools = {"LINKERFORPROGRAMS": env.get("CXX"), "MPI_CC": env.get("MPICC")}
        tools |= dict.fromkeys(("MPI_CXX", "MPI_LINKERFORPROGRAMS"), env.get("MPICXX"))
        if java:
            tools |= {"JAR": "jar", "JAVAC": "javac", "JNI_CPPPATH": f"{java.root}/include:{java.root}/include/linux"}
        return {name: value for name, value in tools.items() if value}

    def _python_headers(self) -> dict[str, str]:
        if not (python := self.dependency("Python")):
            return {}
        folders = (self.env.get("CPATH"), f"{python.root}/include/python{leading(python.version, 2)}")
        return {"CPATH": ":".join(filter(None, folders))}

    def _settings(self) -> dict[str, object]:
        """Its script would choose the newest compiler and the libraries of the system."""
        env = self.env
        java, cuda, opencv, matlab = map(self.dependency, ("Java", "CUDA", "OpenCV", "MATLAB"))
        headers = (env.get("CPATH") or env.get("C_INCLUDE_PATH", "")).split(":")
        folders = ["../", *headers, opencv and opencv.root / "include/opencv4"]
        settings: dict[str, object] = {
            **{name: env.get(name) for name in ("CC", "CXX")},
            **{name: tool for name, tool in self._tools().items() if name not in ("JAR", "JAVAC")},
            "INCDIRFLAGS": " ".join(f"-I{folder}" for folder in folders if folder),
            "LIBDIRFLAGS": "",
            "CUDA": bool(cuda),
            "MATLAB": bool(matlab),
            "MATLAB_DIR": matlab and matlab.root,
            **dict.fromkeys(("OPENCV", "OPENCV3"), bool(opencv)),
            "OPENCVSUPPORTSCUDA": bool(opencv and cuda),
        }
        if java:
            settings["JAVA_HOME"] = java.root
        if cuda:
            settings |= {"CUDA_BIN": cuda.root / "bin", "CUDA_LIB": cuda.root / "lib64"}
            settings |= {"NVCC": "nvcc", "NVCC_CXXFLAGS": _NVCC_FLAGS}
        return {name: value for name, value in settings.items() if value is not None}

    def build(self) -> Actions:
        if self.dependency("CUDA"):
            advisor, library = self.start_dir / "src/cuFFTAdvisor", "libcuFFTAdvisor.so"
            yield self.run("make all", cwd=advisor)
            yield Copy(advisor / "build" / library, self.start_dir / "src/xmipp/lib" / library)
        for name in _PARTS:
            folder = self.start_dir / "src" / name
            yield Link(folder / "install/xmipp.conf", str(self.start_dir / "xmipp.conf"))
            yield ChangeDir(folder)
            yield from super().build()

    def install(self) -> Actions:
        yield self.run_step("install", "./xmipp install", self.install_dir)
        for name in ("xmipp.bashrc", "xmipp.fish"):  # the module does their work
            yield Remove(self.install_dir / name)

    def search_paths(self) -> dict[str, Any]:
        return {"LD_LIBRARY_PATH": ["bindings/python"], "PYTHONPATH": ["bindings/python", "pylib"]}

    def module_variables(self) -> dict[str, Path]:
        return {"XMIPP_HOME": self.install_dir}

    def sanity_paths(self) -> SanityPaths:
        programs = [f"bin/xmipp_{name}" for name in ("angular_rotate", "classify_kerdensom", "mpi_ml_refine3d")]
        libraries = [f"lib/libXmipp{name}.so" for name in ("", "Core", "JNI", "Parallel")]
        libraries += ["lib/libcuFFTAdvisor.so"] if self.dependency("CUDA") else []
        return [*programs, *libraries, "bindings/java/lib/XmippJNI.jar", "bindings/python/xmippViz.py"], ["resources"]
