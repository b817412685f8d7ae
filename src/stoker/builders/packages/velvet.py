"""Velvet, which has only a makefile."""

from stoker.builders import OF_CONFIGURE, Actions, ConfigureMake, Copy, SanityPaths

_PROGRAMS = ("velvetg", "velveth")


class Velvet(ConfigureMake):
    ignores = [*OF_CONFIGURE, "install_cmd"]

    def configure(self) -> Actions:
        yield from ()

    def install(self) -> Actions:
        for name in _PROGRAMS:
            yield Copy(self.start_dir / name, self.install_dir / "bin" / name)

    def sanity_paths(self) -> SanityPaths:
        return [f"bin/{name}" for name in _PROGRAMS], []
