"""The GNU compilers, with the libraries that they need, and a second compiler for NVIDIA's GPUs."""

from pathlib import Path

from msgspec.structs import replace

from stoker.builders import (
    CONFIGURE,
    WITH_LIBRARIES,
    Actions,
    AddPath,
    ConfigureMake,
    Find,
    Link,
    MakeDir,
    Module,
    Note,
    Options,
    Parameter,
    Part,
    Probe,
    Recipe,
    Remove,
    SanityPaths,
    SetEnv,
    at_least,
    enter_folder,
    exists,
    switch_in,
    words,
)

_LEFT_TO_EB = (
    "withamdgcn",
    "withcloog",
    "clooguseisl",
    "withppl",
    "pplwatchdog",
    "prefer_lib_subdir",
    "rename_include_fixed",
)
_HELPERS = ("gmp", "mpfr", "mpc", "isl", "newlib", "nvptx-tools")
_NEEDS_SOURCES = {"withisl": ("isl",), "withnvptx": ("nvptx-tools", "newlib")}
_OTHER_NAMES = {"cc": "gcc", "c++": "g++", "f77": "gfortran", "f95": "gfortran"}

# By language: the driver, the run-time library, and the least program with the name that -x knows it by.
_LANGUAGES = {
    "c": ("gcc", "libgomp", "c", "int main(void) { return 0; }"),
    "c++": ("g++", "libstdc++", "c++", "int main() { delete new int; }"),
    "fortran": ("gfortran", "libgfortran", "f95", "      end"),
}


class GCC(ConfigureMake):
    parameters = {"configure_cmd": "../configure", **dict.fromkeys(_LEFT_TO_EB, False)}
    generic = Parameter[bool | None](None)
    languages = Parameter[list[str]]([])
    multilib = Parameter[bool](False)
    profiled = Parameter[bool](False)
    use_gold_linker = Parameter[bool | None](None)
    withisl = Parameter[bool](False)
    withlibiberty = Parameter[bool](False)
    withlto = Parameter[bool](True)
    withnvptx = Parameter[bool](False)

    own_cppflags: str | None = None

    @classmethod
    def unsupported(cls, recipe: Recipe, part: Part) -> str | None:
        return next((f"no support for the parameter {name}" for name in _LEFT_TO_EB if part.parameters.get(name)), None)

    def patch(self) -> Actions:
        yield from super().patch()
        self.helpers: dict[str, Path] = {}  # the other packages among the sources
        for name in _HELPERS:
            if any(source.filename.startswith(f"{name}-") for source in self.part.sources):
                found = yield Find(f"{name}-*", self.build_dir, "dir", (self.build_dir / name,))
                if found:
                    self.helpers[name] = found[0]

    def configure(self) -> Actions:
        for parameter, packages in _NEEDS_SOURCES.items():
            if self.option(parameter) and (absent := [name for name in packages if name not in self.helpers]):
                raise self.error(
                    f"{parameter} needs the sources of {' and '.join(absent)}", parameter, "add to sources"
                )
        for library in ("gmp", "mpfr", "mpc"):  # GCC builds those that lie in its tree, and links them statically
            if folder := self.helpers.get(library):
                yield Link(self.start_dir / library, str(folder))
        self.own_cppflags = self.env.get("CPPFLAGS")
        if self.withisl:
            yield from self._build_isl()
        self.work_dir = self.start_dir / "obj"
        yield from enter_folder(self.work_dir, fresh=False)
        yield from super().configure()

    def _build_isl(self) -> Actions:
        """ISL is C, so the host's compiler will do. In GCC's tree, its own tests would fail to compile as C++11."""
        prefix = self.build_dir / "libraries"
        generic = self.for_any_cpu if self.generic is None else self.generic
        static = f"--prefix={prefix} --libdir={prefix}/lib --with-pic --disable-shared"
        if gmp := self.helpers.get("gmp"):
            yield from self._build_helper(gmp, static, "CFLAGS='-O2 -std=c99'", generic and "--enable-fat")
            yield SetEnv({"CPPFLAGS": words(self.env.get("CPPFLAGS"), f"-L{prefix}/lib -I{prefix}/include")})
        with_gmp = words("--with-gmp=system", gmp and f"--with-gmp-prefix={prefix}")
        yield from self._build_helper(self.helpers["isl"], static, with_gmp, generic and "--without-gcc-arch")

    def _build_helper(self, source: Path, *options: object, name: str = "") -> Actions:
        """Configure, make and install, away from the sources: GCC refuses a GMP that was configured in place."""
        folder = self.build_dir / f"obj-{name or source.name}"
        yield Note(f"building {name or source.name}")
        yield MakeDir(folder)
        yield self.run(self.before_step("config"), source / "configure", *options, cwd=folder)
        yield self.run("make", pool="make", cwd=folder)
        yield self.run("make install", cwd=folder)

    def _language_options(self) -> Options:
        return {"--enable-languages": ",".join(self.languages) or None}

    def configure_options(self) -> Options:
        gold = self.use_gold_linker
        if gold is None:
            gold = not at_least(self.version, "11.3") and self.arch != "riscv64"
        has_multilib = self.multilib and switch_in(self.option("configopts"), "multilib") is not False
        return {
            **self._language_options(),
            **({"--with-cuda-driver": False, "--enable-offload-targets": "nvptx-none"} if self.withnvptx else {}),
            "--enable-install-libiberty": self.withlibiberty or None,
            "--enable-lto": self.withlto,
            "--enable-checking": "release",
            "--enable-multilib": self.multilib,
            "--with-multilib-list": "m32,m64" if has_multilib else None,
            "--enable-shared": "yes",
            "--enable-static": "yes",
            "--enable-threads": "posix",
            "--enable-plugins": True,
            "--enable-gold": "default" if gold else True,
            "--enable-ld": True if gold else "default",
            "--with-plugin-ld": "ld.gold" if gold else None,
            "--with-local-prefix": self.install_dir,  # instead of /usr/local
            "--enable-bootstrap": True,
            "--with-isl": self.build_dir / "libraries" if self.withisl else None,
        }

    def default_target(self) -> str:
        if switch_in(self.option("configopts"), "bootstrap") is False:
            return ""
        return "profiledbootstrap" if self.profiled else "bootstrap"

    def install(self) -> Actions:
        yield from super().install()
        if self.withnvptx:
            yield from self._add_nvptx()

    def _add_nvptx(self) -> Actions:
        """The new compiler builds an assembler for PTX, and then GCC once more, with newlib as its C library."""
        yield SetEnv({"CPPFLAGS": self.own_cppflags})  # or configure finds ISL, and the link of cc1 doesn't
        first = {"PATH": ["bin"], "LD_LIBRARY_PATH": ["lib64", "lib"]}
        for name, folders in first.items():
            paths = [*(str(self.install_dir / folder) for folder in folders), self.env.get(name)]
            yield SetEnv({name: ":".join(filter(None, paths))})
        yield from self._build_helper(self.helpers["nvptx-tools"], f"--prefix={self.install_dir}")
        host = yield Probe(f"{self.install_dir}/bin/gcc -dumpmachine", placeholder="x86_64-pc-linux-gnu")
        yield Link(self.start_dir / "newlib", f"{self.helpers['newlib']}/newlib")
        yield from self._build_helper(
            self.start_dir,
            f"--prefix={self.install_dir}",
            *CONFIGURE.format(self._language_options()),
            "--enable-newlib-io-long-long",
            f"--with-build-time-tools={self.install_dir}/nvptx-none/bin",
            "--target=nvptx-none",
            f"--enable-as-accelerator-for={host}",
            "--disable-sjlj-exceptions",
            name="nvptx-gcc",
        )
        yield Remove(self.start_dir / "newlib")

    def post_install(self) -> Actions:
        programs = self.install_dir / "bin"
        for name, target in _OTHER_NAMES.items():
            if (yield from exists(programs / target, guess=True)) and not (yield from exists(programs / name)):
                yield Link(programs / name, target)

    def finish_module(self, module: Module) -> Module:
        """GCC knows where its headers are. On CPATH they would come before a newer compiler's own."""
        headers = str(self.install_dir / "include")
        kept = (change for change in module.changes if not (isinstance(change, AddPath) and change.path == headers))
        return replace(module, changes=tuple(kept))

    def _checked_languages(self) -> list[tuple[str, str, str, str]]:
        chosen = ["c", *(self.languages or _LANGUAGES)]
        return [facts for language, facts in _LANGUAGES.items() if language in chosen]

    def sanity_paths(self) -> SanityPaths:
        files = ["bin/cc", "bin/cpp", "bin/gcov", "lib64/libgcc_s.so"]
        for driver, library, _, _ in self._checked_languages():
            files.append(f"bin/{driver}")
            if switch_in(self.option("configopts"), library) is not False:
                files += [f"lib64/{library}.so", f"lib64/{library}.a"]
        if self.withnvptx:
            files += ["bin/nvptx-none-as", "bin/nvptx-none-ld", "lib64/libgomp-plugin-nvptx.so"]
        return files, ["lib/gcc", "libexec/gcc"]

    def sanity_commands(self) -> list[str]:
        """Each language must make a program that runs, which also proves its inner programs and start files."""
        variants = ["", "-flto -fuse-linker-plugin "] if self.withlto else [""]
        commands = [
            f"echo '{program}' | {driver} -x {language} {flags}- -o least && {WITH_LIBRARIES} ./least"
            for driver, _, language, program in self._checked_languages()
            for flags in variants
        ]
        if self.withnvptx:
            offloaded = r"int main(void) {\n#pragma omp target\n{}\nreturn 0; }\n"
            flags = "-fopenmp -foffload=nvptx-none=-Wa,--no-verify"  # a host's ptxas may not know GCC's default GPU
            commands.append(f"printf '{offloaded}' | gcc -x c {flags} - -o offloaded")
        # GCC writes for the assembler that it was configured with, and the host's may be years older.
        binutils = self.dependency("binutils")
        return [words(binutils and f"PATH={binutils.root}/bin:$PATH &&", command) for command in commands]
