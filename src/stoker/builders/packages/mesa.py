"""Mesa, with the software renderer."""

from typing import Any

from stoker.builders import Actions, Copy, MesonNinja, Options, SanityPaths, at_least, exists


class Mesa(MesonNinja):
    def definitions(self) -> Options:
        """Left alone, it would build a driver for each kind of GPU."""
        return {"gallium-drivers": "llvmpipe" if at_least(self.version, "25") else "swrast"}

    def install(self) -> Actions:
        """X servers are built against these headers, which Mesa only installs with some drivers."""
        yield from super().install()
        source, target = (folder / "include/GL/internal" for folder in (self.start_dir, self.install_dir))
        if not (yield from exists(target)) and (yield from exists(source, guess=True)):
            yield Copy(source, target)

    def search_paths(self) -> dict[str, Any]:
        """The vendor's own driver, which the host lists, stays ahead."""
        vendors = {"paths": "share/glvnd/egl_vendor.d", "prepend": False}
        return {} if self.is_component else {"__EGL_VENDOR_LIBRARY_DIRS": vendors}

    def sanity_paths(self) -> SanityPaths:
        extension = "eglext_angle" if at_least(self.version, "22.3") else "eglextchromium"
        files = [f"include/EGL/{extension}.h", "include/EGL/eglmesaext.h", "include/GL/internal/dri_interface.h"]
        if not at_least(self.version, "25.1"):
            files += ["include/GL/osmesa.h", "lib/libOSMesa.so"]
        return files, ["include/GL/internal"]
