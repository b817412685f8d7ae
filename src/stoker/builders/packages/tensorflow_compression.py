"""TensorFlow Compression, whose operators Bazel builds."""

from collections.abc import Mapping

from stoker.builders import CORES, Actions, Part, PythonPackage, Recipe, Settings, at_least, quoted
from stoker.builders.python.checks import PIP_ENVIRONMENT
from stoker.builders.tensorflow.compiler import wrap_compilers


class TensorflowCompression(PythonPackage):
    ignores = ["buildcmd"]

    @classmethod
    def downloads(cls, recipe: Recipe, part: Part, settings: Settings) -> Mapping[str, str]:
        return {**super().downloads(recipe, part, settings), "bazel": "the archives that TensorFlow's workspace names"}

    def option(self, name: str) -> object:
        value = super().option(name)
        return value or f"{quoted(self.build_dir)}/tensorflow_compression-*.whl" if name == "install_src" else value

    def build(self) -> Actions:
        paths = {name: self.env.get(name, "") for name in ("CPATH", "LIBRARY_PATH")}
        tools, bazel = (yield from wrap_compilers(self, paths)), self.dependency("Bazel")
        passed = [*paths, "PYTHONPATH", "EBPYTHONPREFIXES", *PIP_ENVIRONMENT]
        yield self.run_step(
            "build",
            f"bazel --output_user_root={quoted(self.build_dir / 'bazel-root')} build",
            [quoted(f"--copt={flag}") for flag in self.env.get("CXXFLAGS", "").split()],
            f"--subcommands --verbose_failures --jobs={CORES}",
            bazel and not at_least(bazel.version, "6") and "--distinct_host_configuration=false",
            [f"--{kind}={name}" for name in passed for kind in ("action_env", "host_action_env")],
            ":build_pip_pkg",
            env={"PATH": f"{tools}:{self.env['PATH']}"},
        )
        built = "bazel-bin/build_pip_pkg.runfiles/tensorflow_compression"
        yield self.run(self.python.command, "build_pip_pkg.py", built, quoted(self.build_dir), quoted(self.version))
