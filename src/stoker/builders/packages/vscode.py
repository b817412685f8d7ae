"""Visual Studio Code, and its command line program alone as code-cli."""

from typing import Any

from stoker.builders import SanityPaths, Tarball


class VSCode(Tarball):
    def sanity_paths(self) -> SanityPaths:
        if self.name == "code-cli":
            return ["code"], []
        return ["bin/code", "bin/code-tunnel", "code"], ["locales", "resources"]

    def search_paths(self) -> dict[str, Any]:
        return {"PATH": [""] if self.name == "code-cli" else []}

    def sanity_commands(self) -> list[str]:
        return ["code --version"]
