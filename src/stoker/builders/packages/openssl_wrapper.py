"""A module for the system's OpenSSL, which gets security updates. Its component is built only if there is none."""

from stoker.builders import Actions, Bundle, Link, MakeDir, Note, Parameter, Part, Recipe, SanityPaths, Write, exists
from stoker.builders.host.openssl import HostOpenSSL, find_openssl
from stoker.builders.packages.openssl import engines_folder
from stoker.recipe.templates import expand

_PKG_CONFIG = {
    "libcrypto": "Libs: -L${libdir} -lcrypto\nLibs.private: -ldl -pthread\nCflags: -I${includedir}",
    "libssl": "Requires.private: libcrypto\nLibs: -L${libdir} -lssl\nCflags: -I${includedir}",
    "openssl": "Requires: libssl libcrypto",
}


def _to_wrap(package: Part) -> HostOpenSSL | None:
    if not package.parameters.get("wrap_system_openssl", True):
        return None
    minimum = package.parameters.get("minimum_openssl_version") or package.version
    return find_openssl(package.version, str(expand(minimum, package.templates)))


class OpenSSLWrapper(Bundle):
    minimum_openssl_version = Parameter[str]("")  # `_to_wrap` reads these two, as the plan asks it too
    wrap_system_openssl = Parameter[bool](True)

    @classmethod
    def spare_parts(cls, recipe: Recipe) -> tuple[Part, ...]:
        return recipe.components if _to_wrap(recipe.package) else ()

    def unpack(self) -> Actions:
        self.wrapped = _to_wrap(self.part)
        sources = [source for component in self.components for source in component.part.sources]
        if self.wrapped:
            self.components.clear()
        elif not sources or not all(source in self.context.files for source in sources):
            hint = "install the system's OpenSSL headers (libssl-dev or openssl-devel) on the machine that builds"
            raise self.error(f"this machine has no OpenSSL {self.version} to wrap", "minimum_openssl_version", hint)
        yield from super().unpack()

    def install(self) -> Actions:
        if not (host := self.wrapped):
            yield Note(f"building OpenSSL {self.version} from its sources: the system's updates won't reach it", True)
            return
        yield Note(f"wrapping the system's OpenSSL {host.version}")
        root, engines = self.install_dir, engines_folder(host.version)
        links = {"bin/openssl": str(host.program), "include/openssl": str(host.headers)}
        for library in host.libraries:
            links |= {f"lib64/{library.name}": str(library), f"lib64/{library.name.partition('.')[0]}.so": library.name}
        for folder in (host.libraries[0].parent / engines, host.libraries[0].parent / "openssl" / engines):
            if (yield from exists(folder, "dir")):
                links[f"lib64/{engines}"] = str(folder)
        for folder_name in ("bin", "include", "lib64"):
            yield MakeDir(root / folder_name)
        for name, target in links.items():
            yield Link(root / name, target)
        places = f"prefix={root}\nlibdir=${{prefix}}/lib64\nincludedir=${{prefix}}/include\n"
        places += f"enginesdir=${{libdir}}/{engines}\n"
        for name, flags in _PKG_CONFIG.items():
            about = f"Name: {name}\nDescription: The system's OpenSSL\nVersion: {host.version}\n"
            yield Write(root / f"lib64/pkgconfig/{name}.pc", f"{places}\n{about}{flags}\n", quiet=True)

    def sanity_paths(self) -> SanityPaths:
        files = ["bin/openssl", "include/openssl/ssl.h", "lib/libcrypto.so", "lib/libssl.so"]
        return [*files, *(f"lib/pkgconfig/{name}.pc" for name in _PKG_CONFIG)], []

    def sanity_commands(self) -> list[str]:
        return [f"openssl version | grep -F 'OpenSSL {self.version}'"]
