"""Bazel, bootstrapped from the archive that holds what it needs."""

from stoker.builders import (
    CORES,
    Actions,
    Builder,
    Copy,
    MakeDir,
    Note,
    Parameter,
    Part,
    Recipe,
    SanityPaths,
    SetEnv,
    Settings,
    Unpack,
    at_least,
)

_LOCAL_JAVA = "--host_javabase=@local_jdk//:jdk"


class Bazel(Builder):
    static = Parameter[bool | None](None)

    oldest = "3"

    @classmethod
    def online_commands(cls, recipe: Recipe, part: Part, settings: Settings) -> tuple[str, ...]:
        """Its tests download rule sets. From version 7 on, a patch can ask for modules that the archive lacks."""
        wanted = {
            "compile.sh": at_least(part.version, "7") and part.patches,
            "output/bazel": part.parameters.get("runtest"),
        }
        return tuple(command for command, is_online in wanted.items() if is_online and not settings.offline)

    def unpack(self) -> Actions:
        """The archive has no top folder, and Bazel's outputs must not lie inside its workspace."""
        self.start_dir = self.work_dir = self.build_dir / "src"
        self.source_dirs = [self.start_dir]
        for source in self.part.sources:
            yield Unpack(source, self.start_dir, self.option("unpack_options"), self.expand(source.extract_cmd))

    def configure(self) -> Actions:
        values: dict[str, str | None] = {"EMBED_LABEL": self.version, "VERBOSE": "yes"}
        if self.static is not False:  # it runs its helpers with no LD_LIBRARY_PATH to find libstdc++ by
            values |= {"BAZEL_LINKOPTS": "-static-libstdc++:-static-libgcc", "BAZEL_LINKLIBS": "-l%:libstdc++.a"}
        yield SetEnv(values)

    def build(self) -> Actions:
        temporary = self.build_dir / "bazel-tmp"  # gigabytes
        java = "--tool_java_runtime_version=local_jdk" if at_least(self.version, "7") else _LOCAL_JAVA
        yield MakeDir(temporary)
        env = {"TMPDIR": str(temporary), "EXTRA_BAZEL_ARGS": f"--jobs={CORES} {java}"}
        yield self.run_step("build", "./compile.sh", env=env)

    def test(self) -> Actions:
        if not (command := self.option("runtest")):
            return
        if self.settings.offline:
            yield Note("Bazel's tests were not run: they download rule sets, and the build is --offline", warning=True)
            return
        # From version 7 on, the sandbox hides /tmp, where the linker's wrappers may lie.
        wrappers = at_least(self.version, "7") and f"--sandbox_add_mount_pair={self.context.scratch_dir}"
        yield self.run_step(
            "test",
            f"output/bazel --batch --output_user_root={self.build_dir / 'bazel-root'}",
            "test" if command is True else command,
            f"--jobs={CORES} {_LOCAL_JAVA} --verbose_failures --build_tests_only --test_output=errors",
            wrappers,
            tests=True,
        )

    def install(self) -> Actions:
        yield Copy(self.start_dir / "output/bazel", self.install_dir / "bin/bazel")

    def sanity_paths(self) -> SanityPaths:
        return ["bin/bazel"], []

    def sanity_commands(self) -> list[str]:
        return [f"bazel --output_user_root={self.context.scratch_dir / 'bazel-root'} --help"]
