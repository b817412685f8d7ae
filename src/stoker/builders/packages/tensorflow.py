"""TensorFlow: Bazel builds and tests a wheel, which pip installs. The details are in builders/tensorflow/."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from stoker.builders import (
    Actions,
    Copy,
    Find,
    MakeDir,
    Note,
    Parameter,
    Part,
    PythonPackage,
    Recipe,
    SanityPaths,
    SetEnv,
    Settings,
    Source,
    Write,
    at_least,
    words,
)
from stoker.builders.python.uses_python import OF_PIP
from stoker.builders.tensorflow import answers, downloads, early_checks, system_libs
from stoker.builders.tensorflow.compiler import wrap_compilers
from stoker.builders.tensorflow.invocation import Invocation, bazelrc, invocation_for
from stoker.builders.tensorflow.passes import Pass, passes_for
from stoker.recipe.templates import expand

_PIP_PACKAGE = "tensorflow/tools/pip_package"
_NO_NETWORK = re.compile(r"URL fetch failure|urlopen error")


class TensorFlow(PythonPackage):
    bazel_startup_opts = Parameter[list[str]]([])
    jvm_max_memory = Parameter[int](4096)
    path_filter = Parameter[list[str]]([])
    test_max_parallel = Parameter[int](0)
    test_script = Parameter[str]("")
    test_tag_filters_cpu = Parameter[str]("")
    test_tag_filters_gpu = Parameter[str]("")
    test_targets = Parameter[list[str]]([])
    testopts_gpu = Parameter[str]("")
    with_mkl_dnn = Parameter[bool](False)
    with_xla = Parameter[bool | None](None)

    ignores = [*OF_PIP, "buildcmd", "testinstall", "use_pip"]
    oldest = "2.7"
    takes_long = True
    caution_without_gpus = f"{early_checks.NO_CAPABILITIES}: {early_checks.NAME_CAPABILITIES}"

    bazel: Invocation
    passes: list[Pass]
    wheel: Path

    @classmethod
    def unsupported(cls, recipe: Recipe, part: Part) -> str | None:
        if "configure" in part.parameters.get("skipsteps", ()):
            return "no support for skipping the step configure of TensorFlow"
        return super().unsupported(recipe, part)

    @classmethod
    def extra_sources(cls, recipe: Recipe, part: Part) -> tuple[Source, ...]:
        script = part.parameters.get("test_script", recipe.package.parameters.get("test_script"))
        beside_recipe = str(Path(recipe.path).parent)
        return (Source(expand(script, part.templates), part.name, recipe_dir=beside_recipe),) if script else ()

    @classmethod
    def downloads(cls, recipe: Recipe, part: Part, settings: Settings) -> Mapping[str, str]:
        return {downloads.COMMAND: what} if (what := downloads.lacking(recipe, part, settings)) else {}

    @classmethod
    def online_commands(cls, recipe: Recipe, part: Part, settings: Settings) -> tuple[str, ...]:
        script = ["test_script"] if cls.extra_sources(recipe, part) and not settings.offline else []
        return (downloads.COMMAND, *script)

    @classmethod
    def cautions_vary(cls, recipe: Recipe, part: Part) -> bool:
        return downloads.archives_suffice(part)

    @property
    def _bazel_makes_wheel(self) -> bool:
        """Earlier, it makes a script that does."""
        return at_least(self.version, "2.17")

    @property
    def _target(self) -> str:
        return f"//{_PIP_PACKAGE}:{'wheel' if self._bazel_makes_wheel else 'build_pip_package'}"

    def configure(self) -> Actions:
        temporary = self.build_dir / "bazel-tmp"  # nvcc and the wheel need gigabytes
        yield MakeDir(temporary)
        yield MakeDir(self.install_dir / self.python.site_dirs[0])
        self.bazel = yield from invocation_for(self)
        libs = yield from system_libs.choose(self, self.python)
        search_paths = system_libs.search_paths(self, libs)
        tools = yield from wrap_compilers(self, search_paths)
        values = yield from answers.for_configure(self, self.python, libs, tools)

        yield Note("checking numpy, the system libraries and the compilers")
        yield from early_checks.check_numpy(self, self.python)
        yield from early_checks.check_system_libs(self, libs, tools)
        yield from early_checks.check_cuda(self, tools)

        yield SetEnv({**values, "TMPDIR": str(temporary)})
        yield self.run_step("config", "./configure", stdin="")
        archives = downloads.archive_folder(self.recipe, self.settings)
        options = bazelrc(self, search_paths, answers.for_repositories(self, self.python), archives)
        yield Write(self.start_dir / ".tf_configure.bazelrc", options, append=True)
        self.passes = yield from passes_for(self)
        yield from downloads.fetch(self, self.bazel, [self._target, *(each.selection for each in self.passes)])

    def build(self) -> Actions:
        bazel = self.bazel
        yield Note("compiling TensorFlow")
        yield self.run(
            self.before_step("build"), bazel.program(), "build", bazel.options(), bazel.share(), self._target
        )
        folder = self.start_dir / "bazel-bin" / _PIP_PACKAGE / "wheel_house"
        if not self._bazel_makes_wheel:
            folder = self.build_dir / "wheel"
            yield self.run(f"bazel-bin/{_PIP_PACKAGE}/build_pip_package", folder)
        wheels = yield Find("tensorflow*.whl", folder, "file", (folder / f"tensorflow-{self.version}-*.whl",))
        if len(wheels) != 1:
            raise self.error(f"the build left {len(wheels)} wheels in {folder}, not one")
        # The tests may have other options, and Bazel then points bazel-bin elsewhere or clears it.
        self.wheel = self.build_dir / "wheel" / wheels[0].name
        if wheels[0] != self.wheel:
            yield Copy(wheels[0], self.wheel, keep_links=False)

    def test(self) -> Actions:
        bazel = self.bazel
        for each in self.passes:
            yield Note(f"testing TensorFlow on the {each.device}")
            yield self.run(
                self.limit_stack(),
                self.before_step("test"),
                words(bazel.program(), "test", bazel.options(), bazel.share()),
                f"--local_test_jobs={each.jobs} --test_output=errors {each.selection}",
                tests=True,
            )

    def install(self) -> Actions:
        yield self.run(self.bazel.program(), "shutdown", check=False)  # its server holds gigabytes
        yield from super().install()

    def install_command(self, prefix: Path) -> str:
        options = words(f"--prefix={prefix} --no-deps --no-index --ignore-installed", self.option("installopts"))
        return words(self.python.command, "-m pip install", options, shlex.quote(str(self.wheel)))

    def sanity_paths(self) -> SanityPaths:
        has_tensorboard = any(part.name == "tensorboard" for part in self.recipe.extensions)
        return ["bin/tensorboard"] if has_tensorboard else [], []

    def sanity_commands(self) -> list[str]:
        commands = ["python -c 'from tensorflow.python.util import tf_should_use'"]
        if self.dependency("CUDA"):
            commands.append("python -c 'import tensorflow; assert tensorflow.test.is_built_with_cuda()'")
        return commands

    def sanity(self) -> Actions:
        yield from super().sanity()
        for source in self.extra_sources(self.recipe, self.part):
            if script := self.context.files.get(source):  # an install from a cache has none, and passed it when built
                yield from self._run_test_script(script)

    def _run_test_script(self, script: Path) -> Actions:
        """The public recipes' script downloads the data that it trains on."""
        offline = self.settings.offline
        copy = self.context.scratch_dir / "test-script" / script.name  # or Python would import from its folder
        yield Copy(script, copy, keep_links=False)
        done = yield self.run("python", shlex.quote(str(copy)), network=not offline, check=False)
        if done.exit_code and offline and _NO_NETWORK.search(done.output):
            yield Note(f"{script.name} did not run to its end: it downloads data, and the build is --offline", True)
        elif done.exit_code:
            last_line = done.output.strip().rpartition("\n")[2]
            raise self.error(f"the test_script {script.name} exited with {done.exit_code}: {last_line}", "test_script")
