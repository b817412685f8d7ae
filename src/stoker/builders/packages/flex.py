from stoker.builders import Actions, ConfigureMake, Link, SanityPaths, at_least


class Flex(ConfigureMake):
    """flex also answers to the names of lex."""

    def install(self) -> Actions:
        yield from super().install()
        for name in ("lex", "lex++"):
            yield Link(self.install_dir / "bin" / name, "flex")

    def sanity_paths(self) -> SanityPaths:
        files = ["bin/flex", "bin/lex", "bin/lex++", "include/FlexLexer.h", "lib/libfl.a"]
        if not at_least(self.version, "2.6.1"):
            files.append("lib/libfl_pic.a")
        return files, []
