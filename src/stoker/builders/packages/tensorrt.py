"""NVIDIA's TensorRT: an archive of libraries, with wheels for each Python."""

from typing import Any

from stoker.builders import Actions, Copy, PythonPackage, SanityPaths, at_least, leading, matches, quoted


class TensorRT(PythonPackage):
    prebuilt = True
    oldest = "8"
    wheel = ""  # the one that is being installed

    def option(self, name: str) -> Any:
        value = super().option(name)
        return self.wheel if name == "install_src" and not value else value

    def install(self) -> Actions:
        yield Copy(self.start_dir, self.install_dir, bool(self.option("keepsymlinks")))
        tag = self.python.short_version.replace(".", "")
        patterns = [] if at_least(self.version, "10") else ["graphsurgeon/graphsurgeon-*.whl", "uff/uff-*.whl"]
        for pattern in (*patterns, f"python/tensorrt-{leading(self.version, 3)}*-cp{tag}-*-linux_{self.arch}.whl"):
            if not (found := (yield from matches(pattern, self.install_dir, guess=True))):
                raise self.error(f"the archive has no {pattern}", "sources", "take one for this Python and CPU")
            self.wheel = quoted(found[0])
            yield from super().install()

    def search_paths(self) -> dict[str, Any]:
        """Unlike most Python packages, it has libraries to link to."""
        return {}

    def sanity_paths(self) -> SanityPaths:
        return ["bin/trtexec", "lib/libnvinfer_static.a"], []
