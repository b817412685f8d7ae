"""The GNU assembler, linkers and their tools."""

from pathlib import Path

from stoker.builders import (
    Actions,
    Asking,
    ConfigureMake,
    Copy,
    Expanded,
    Link,
    Options,
    Parameter,
    Probe,
    SanityPaths,
    SetEnv,
    Substitute,
    at_least,
    exists,
    matches,
    switch_in,
)

_PROGRAMS = "addr2line ar as c++filt elfedit gprof ld ld.bfd nm objcopy objdump ranlib readelf size strings strip"
_HEADERS = "ansidecl bfd bfdlink dis-asm symcat"

# The folders with shared libraries that the compiler searches by itself.
_COMPILER_FOLDERS = (
    "LC_ALL=C env -u LIBRARY_PATH ${CC:-gcc} -print-search-dirs | sed -n 's/^libraries: *=//p' | tr : '\\n' |"
    ' while read -r folder; do if compgen -G "$folder/*.so*" >/dev/null; then realpath "$folder"; fi; done'
)


class Binutils(ConfigureMake):
    install_libiberty = Parameter[bool](True)
    use_debuginfod = Parameter[bool](False)

    def configure(self) -> Actions:
        folders = yield from self._system_folders()
        libraries = ""
        if self.recipe.toolchain.is_system:
            # These programs run with any GCCcore loaded, whose libstdc++ may be older than the one they were built for.
            libraries = " ".join(f"-Wl,-rpath='{path}'" for path in ("$$ORIGIN/../lib", "$$ORIGIN/../lib64", *folders))
        yield SetEnv({"LIBS": libraries, "LIB_PATH": ":".join(folders) or None})  # LIB_PATH: where the new ld searches
        if (zlib := self.dependency("zlib")) and zlib.build_only and not zlib.is_host:
            static = (
                (r"^(ZLIB *=).*", rf"\1 {zlib.root}/lib/libz.a"),
                (r"^(ZLIBINC *=).*", rf"\1 -I{zlib.root}/include"),
            )
            for makefile in (yield from matches("**/Makefile.in", self.start_dir, "file", guess=True)):
                yield Substitute(makefile, static)
        yield from super().configure()

    def _system_folders(self) -> Asking[list[str]]:
        found = yield Probe(_COMPILER_FOLDERS, placeholder="/usr/lib")
        folders = dict.fromkeys((found or "").splitlines())
        return [folder for folder in folders if not Path(folder).is_relative_to(self.settings.software_dir)]

    def _has_gold(self) -> bool:
        """From 2.44 on gold is a download of its own, and it never supported RISC-V."""
        possible = not at_least(self.version, "2.44") and self.arch != "riscv64"
        chosen = switch_in(self.option("configopts"), "gold")
        return possible if chosen is None else chosen

    def configure_options(self) -> Options:
        """What configure would pick up from the host by chance is turned off."""
        optional = {
            "--with-msgpack": ("2.39", bool(self.dependency("msgpack-c"))),
            "--with-zstd": ("2.40", bool(self.dependency("zstd"))),
            "--with-debuginfod": ("2.34", self.use_debuginfod),
        }
        return {
            "--with-system-zlib": bool(self.dependency("zlib")) or None,
            **{name: wanted for name, (since, wanted) in optional.items() if at_least(self.version, since)},
            "--with-sysroot": "/",  # without it, ld refuses --sysroot
            "--enable-shared": True,
            "--enable-static": True,
            "--enable-plugins": True,
            "--enable-ld": "default",
            "--enable-gold": self._has_gold() or None,
            "--enable-install-libiberty": self.install_libiberty or None,
        }

    def build_options(self) -> Options:
        flags = "$CFLAGS" if self.env.get("CFLAGS") else "-g -O2"
        return {"CFLAGS": Expanded(f"{flags} -fPIC") if self.install_libiberty else None}

    def install(self) -> Actions:
        yield from super().install()
        if not self.install_libiberty:
            return
        include = self.install_dir / "include"
        for header in ("demangle.h", "libiberty.h"):  # others, such as sort.h, would be on every build's CPATH
            if not (yield from exists(include / header)):
                yield Link(include / header, f"libiberty/{header}")
        manual = self.start_dir / "libiberty/libiberty.texi"
        if (yield from exists(manual, guess=True)):
            yield Copy(manual, self.install_dir / "info" / manual.name)

    def _programs(self) -> list[str]:
        return _PROGRAMS.split() + (["ld.gold"] if self._has_gold() else [])

    def sanity_paths(self) -> SanityPaths:
        files = [f"bin/{program}" for program in self._programs()]
        files += [f"include/{header}.h" for header in _HEADERS.split()]
        files += [f"lib/lib{library}.{kind}" for library in ("bfd", "opcodes") for kind in ("a", "so")]
        if self.install_libiberty:
            files += ["include/demangle.h", "include/libiberty.h", "lib/libiberty.a"]
        return files, []

    def sanity_commands(self) -> list[str]:
        return [f"{program} --version" for program in self._programs()]
