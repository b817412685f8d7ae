"""The Rust compiler, with Cargo."""

from stoker.builders import (
    CONFIGURE,
    Actions,
    ConfigureMake,
    Options,
    Parameter,
    SanityPaths,
    SetEnv,
    Syntax,
)

_SETTINGS = Syntax("--set=", "--set=", "true", "false")


class Rust(ConfigureMake):
    parameters = {"build_cmd": "./x.py build", "install_cmd": "./x.py install -j %(parallel)s"}
    channel = Parameter[str]("stable")

    def prepare(self) -> Actions:
        yield SetEnv({"CARGO_HOME": str(self.build_dir / "cargo")})

    def configure_options(self) -> list[str]:
        given = self.option("configopts")
        options: Options = {"--enable-extended": True, "--sysconfdir": self.install_dir / "etc", "--enable-docs": False}
        settings: dict[str, object] = {"llvm.download-ci-llvm": False, "rust.channel": self.channel}
        settings |= {} if self.dependency("Ninja") else {"llvm.ninja": False}
        return [*CONFIGURE.format(options, given), *_SETTINGS.format(settings, given)]

    def sanity_paths(self) -> SanityPaths:
        return ["bin/cargo", "bin/rustc", "bin/rustdoc"], ["lib/rustlib", "share/doc", "share/man"]

    def sanity_commands(self) -> list[str]:
        return ["cargo --version", "rustc --version"]
