"""code-server, which comes compiled."""

from stoker.builders import PackedBinary, SanityPaths


class CodeServer(PackedBinary):
    def sanity_paths(self) -> SanityPaths:
        return ["bin/code-server"], ["bin", "lib", "node_modules"]

    def sanity_commands(self) -> list[str]:
        return ["code-server --help"]
