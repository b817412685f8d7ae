"""jaxlib, whose build.py calls Bazel and leaves wheels."""

from collections.abc import Mapping

from stoker.builders import (
    CORES,
    Actions,
    Loaded,
    Parameter,
    Part,
    PythonPackage,
    Recipe,
    Settings,
    at_least,
    leading,
    quoted,
)
from stoker.builders.pytorch.options import cuda_architectures
from stoker.builders.tensorflow.compiler import wrap_compilers


class Jaxlib(PythonPackage):
    parameters = {"buildcmd": "%(python)s build/build.py", "install_src": "dist/*.whl"}
    oldest = "0.3"

    use_mkl_dnn = Parameter[bool](True)

    @classmethod
    def downloads(cls, recipe: Recipe, part: Part, settings: Settings) -> Mapping[str, str]:
        return {**super().downloads(recipe, part, settings), "build.py": "the archives that Bazel's workspace names"}

    def _has_subcommands(self) -> bool:
        """Since then, CUDA is also a repository of Bazel's, and the wheels to build are named."""
        return at_least(self.version, "0.4.36")

    def build(self) -> Actions:
        tools = yield from wrap_compilers(self, {name: self.env.get(name, "") for name in ("CPATH", "LIBRARY_PATH")})
        env = {"PATH": f"{tools}:{self.env['PATH']}", "GCC_HOST_COMPILER_PREFIX": str(tools)}
        bazel = [f"--jobs={CORES}", "--subcommands", "--action_env=PYTHONPATH", "--action_env=EBPYTHONPREFIXES"]
        bazel += [f"--copt={flag}" for flag in self.env.get("CXXFLAGS", "").split()]
        options = ["--target_cpu_features=default"]  # the toolchain's flags decide
        if cuda := self.dependency("CUDA"):
            env["GCC_HOST_COMPILER_PATH"] = str(tools / self.toolchain.compiler.c)
            for_script, for_bazel = self._cuda(cuda)
            options, bazel = options + for_script, bazel + for_bazel
        if self._has_subcommands():
            options = ["build", *options, *["--disable_mkl_dnn"] * (not self.use_mkl_dnn)]
        else:
            options += [*["--noenable_cuda"] * (not cuda), f"--{'' if self.use_mkl_dnn else 'no'}enable_mkl_dnn"]
        options.append(f"--bazel_startup_options=--output_user_root={self.build_dir / 'bazel-root'}")
        options += [f"--bazel_options={option}" for option in bazel]
        command = (self.before_step("build"), self.buildcmd, *map(quoted, options), self.option("buildopts"))
        yield self.run(self.limit_stack(), *command, env=env)

    def _cuda(self, cuda: Loaded) -> tuple[list[str], list[str]]:
        """The options of build.py, and those of Bazel."""
        cudnn, nccl = self.dependency("cuDNN"), self.dependency("NCCL")
        if not cudnn:
            raise self.error("with CUDA, jaxlib needs cuDNN", "dependencies")
        gpus = cuda_architectures(self).split(";")
        versions = {"cuda": leading(cuda.version, 2), "cudnn": leading(cudnn.version, 3)}
        options = [f"--{name}_version={version}" for name, version in versions.items()]
        options.append(f"--cuda_compute_capabilities={','.join(gpus)}")
        if not self._has_subcommands():
            paths = [f"--cuda_path={cuda.root}", f"--cudnn_path={cudnn.root}"]
            return [*options, "--enable_cuda", *paths, "--enable_nccl" if nccl else "--noenable_nccl"], []
        variables = {f"LOCAL_{each.name.upper()}_PATH": str(each.root) for each in (cuda, cudnn, nccl) if each}
        variables |= {f"HERMETIC_{name.upper()}_VERSION": version for name, version in versions.items()}
        variables["HERMETIC_CUDA_COMPUTE_CAPABILITIES"] = ",".join(f"sm_{gpu.replace('.', '')}" for gpu in gpus)
        bazel = [f"--repo_env={name}={value}" for name, value in variables.items()]
        bazel.append("--@local_config_cuda//cuda:include_cuda_libs=true")
        if clang := self.dependency("LLVM") or self.dependency("Clang"):
            options += ["--use_clang=true", f"--clang_path={clang.root}/bin/clang++"]
            bazel.append("--@local_config_cuda//:cuda_compiler=clang")
        return options + ["--disable_nccl"] * (not nccl), bazel
