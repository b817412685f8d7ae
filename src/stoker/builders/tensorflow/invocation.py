"""How Bazel is called: the same way each time, or it would build everything again."""

import shlex
from pathlib import Path

from stoker.builders import CORES, MEMORY_MB, Asking, Builder, Probe, Read, as_list, at_least, leading, words
from stoker.builders.object_cache import bazel_cache

_PASSED_ON = (
    *("PATH", "LD_LIBRARY_PATH", "COMPILER_PATH", "HOME"),
    *("PYTHONPATH", "EBPYTHONPREFIXES", "PYTHONNOUSERSITE", "PIP_DISABLE_PIP_VERSION_CHECK", "PIP_REQUIRE_VIRTUALENV"),
)
_CLOUD_STORAGE = {"nogcp": "99", "noaws": "2.17", "nohdfs": "2.17"}  # and the version that no longer has it


class Invocation:
    def __init__(self, builder: Builder, version: str, configs: list[str]) -> None:
        self.builder = builder
        self.version = version  # Bazel's
        self.configs = configs

    def program(self, *, batch: bool = False) -> str:
        """`batch` leaves no server behind."""
        memory = self.builder.option("jvm_max_memory")
        return words(
            f"bazel --output_user_root={self.builder.build_dir / 'bazel-root'}",
            batch and "--batch",
            at_least(self.version, "4") and "--local_startup_timeout_secs=300",  # shared file systems are slow
            memory and f"--host_jvm_args=-Xms{min(512, int(memory))}m --host_jvm_args=-Xmx{memory}m",
            *as_list(self.builder.option("bazel_startup_opts")),
        )

    def options(self) -> str:
        return words(
            *(f"--config={name}" for name in self.configs),
            "--compilation_mode=opt --config=opt --verbose_failures",
            self.builder.toolchain_option("pic") and "--copt=-fPIC",
            self.builder.toolchain_option("debug") and "--strip=never --copt=-g",
            not at_least(self.version, "6") and "--distinct_host_configuration=false",
            self.builder.option("buildopts"),
        )

    def share(self) -> str:
        """Bazel can't join the jobserver, and would take the whole machine for its own."""
        if at_least(self.version, "7.1"):
            return f"--jobs={CORES} --local_resources=cpu={CORES} --local_resources=memory={MEMORY_MB}"
        return f"--jobs={CORES} --local_cpu_resources={CORES} --local_ram_resources={MEMORY_MB}"


def invocation_for(builder: Builder) -> Asking[Invocation]:
    loaded = builder.dependency("Bazel")
    bazel = loaded.version if loaded else (yield Probe("bazel --version", placeholder="6.5.0"))
    if not bazel:
        raise builder.error("TensorFlow needs Bazel", "builddependencies", hint="add it to `builddependencies`")
    defined = yield Read(builder.start_dir / ".bazelrc")
    usual = [name for name, end in _CLOUD_STORAGE.items() if not at_least(builder.version, end)]
    configs = [name for name in _CLOUD_STORAGE if f":{name} " in defined] if defined else usual
    if builder.option("with_mkl_dnn"):
        configs.append("mkl_aarch64" if builder.arch == "aarch64" else "mkl")
    if builder.dependency("CUDA") and at_least(builder.version, "2.18"):
        configs.append("cuda_wheel")
    return Invocation(builder, leading(bazel, 3), configs)


def bazelrc(builder: Builder, search_paths: dict[str, str], repositories: dict[str, str], archives: Path | None) -> str:
    """The long options. They go into a file, so that they also hold for a `bazel` typed in `stoker shell`."""
    variables = [name for name in _PASSED_ON if name in builder.env]
    variables += [f"{name}={value}" for name, value in search_paths.items() if value]
    options = [f"--{kind}={variable}" for variable in variables for kind in ("action_env", "host_action_env")]
    options += [f"--repo_env={name}={value}" for name, value in repositories.items()]
    options += [f"--repository_cache={archives}", f"--distdir={archives}"] if archives else []
    options += [f"--disk_cache={folder}"] if (folder := bazel_cache(builder.context)) else []
    return "\n" + "".join(f"build {shlex.quote(option)}\n" for option in options)
