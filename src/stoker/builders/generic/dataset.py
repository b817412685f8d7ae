"""Data, unpacked straight into the install folder."""

from typing import Any

from stoker.actions import Actions, Copy
from stoker.builders.base import SanityPaths
from stoker.builders.generic.binary import Binary
from stoker.builders.helpers import HEADERS

_OF_SOFTWARE = (
    *("ACLOCAL_PATH", "CLASSPATH", "CMAKE_LIBRARY_PATH", "CMAKE_PREFIX_PATH", HEADERS, "GI_TYPELIB_PATH"),
    *("LD_LIBRARY_PATH", "LIBRARY_PATH", "MANPATH", "PATH", "PKG_CONFIG_PATH", "PYTHONPATH", "XDG_DATA_DIRS"),
)


class Dataset(Binary):
    """Each version has its own files, so that it can be replaced, cached and removed like any install."""

    parameters = {"buildininstalldir": True, "extract_sources": True, "object_storage_ignore_dirs": ()}
    ignores = ["object_storage_ignore_dirs", "prepend_to_path", "staged_install"]

    def unpack(self) -> Actions:
        if self.extract_sources:
            yield from super().unpack()
        else:
            for source in self.part.sources:
                yield Copy(self.context.files[source], self.build_dir / source.filename, keep_links=False)

    def install(self) -> Actions:
        yield from self.run_installers()

    def search_paths(self) -> dict[str, Any]:
        return dict.fromkeys(_OF_SOFTWARE)

    def sanity_paths(self) -> SanityPaths:
        return [], ["."]
