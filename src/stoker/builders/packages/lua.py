from pathlib import Path

from stoker.builders import (
    OF_CONFIGURE,
    Actions,
    ConfigureMake,
    Expanded,
    Options,
    SanityPaths,
    Substitute,
    at_least,
    words,
)


class Lua(ConfigureMake):
    """Lua has no configure script: the place of its packages is written in a header."""

    parameters = {"runtest": "test"}
    ignores = OF_CONFIGURE

    def configure(self) -> Actions:
        yield Substitute(self.start_dir / "src/luaconf.h", (("/usr/local/", f"{self.install_dir}/"),))

    def default_target(self) -> str:
        return "linux"

    def build_options(self) -> Options:
        compatible = ["-DLUA_COMPAT_5_1", at_least(self.version, "5.2") and "-DLUA_COMPAT_5_2"]
        return {"MYCFLAGS": Expanded(words(*compatible, self.env.get("CFLAGS")))}

    def install_options(self) -> Options:
        return {"INSTALL_TOP": self.install_dir}

    def module_variables(self) -> dict[str, Path]:
        return {"LUA_DIR": self.install_dir}

    def sanity_paths(self) -> SanityPaths:
        return ["bin/lua"], []

    def sanity_commands(self) -> list[str]:
        return [f"lua -e 'io.write(package.path)' | grep {self.install_dir}"]
