"""cmake && make && make install."""

import os
import shlex

from stoker.actions import Actions, Asking, Probe, SetEnv
from stoker.builders.cuda import cuda_capabilities
from stoker.builders.generic.configure_make import ConfigureMake
from stoker.builders.helpers import at_least, enter_folder
from stoker.builders.options import CMAKE, Expanded, Options, shell_words, variable_in
from stoker.builders.parameters import OF_CONFIGURE, Parameter

_COMPILERS = {"C": "CC", "CXX": "CXX", "Fortran": "F90"}


class CMakeMake(ConfigureMake):
    parameters = {"configure_cmd": "cmake"}
    ignores = [name for name in OF_CONFIGURE if name not in ("build_type", "configure_cmd")]

    abs_path_compilers = Parameter[bool](False)
    allow_system_boost = Parameter[bool](False)
    build_shared_libs = Parameter[bool | None](None)
    generator = Parameter[str]("")
    install_libdir = Parameter[str]("lib")
    install_target_subdir = Parameter[str]("")
    separate_build_dir = Parameter[bool | str](True)  # or the folder's name
    srcdir = Parameter[str]("")

    def definitions(self) -> Options:
        """The package's own cache variables. They overrule the usual ones, and give way to `configopts`."""
        return {}

    def configure(self) -> Actions:
        yield SetEnv(
            {
                "CMAKE_INCLUDE_PATH": self._folders("-I", "CPPFLAGS", "CPATH", "CMAKE_INCLUDE_PATH"),
                "CMAKE_LIBRARY_PATH": self._folders("-L", "LDFLAGS", "LIBRARY_PATH", "CMAKE_LIBRARY_PATH"),
            }
        )
        source = yield from self._enter_object_dir()
        before, command = self.before_step("config"), self.configure_cmd or "cmake"
        options = self.step_options("config", self.configure_options(), CMAKE, command)
        own = CMAKE.format(self.definitions(), f"{command} {options}")
        shared = CMAKE.format({"BUILD_SHARED_LIBS": self.build_shared_libs})
        if command != "cmake":  # the recipe's own command gets none of the usual definitions
            given = " ".join([command, *own, options])
            kept_inside = self._keep_inside(given) if variable_in(given, "CMAKE_INSTALL_PREFIX", CMAKE) else []
            yield self.run(before, command, *own, options, *kept_inside, *shared)
            return
        usual = CMAKE.format((yield from self._usual_definitions()), " ".join([*own, options]))
        generator = self.generator and f"-G {shlex.quote(self.generator)}"
        kept_inside = self._keep_inside(" ".join([*usual, *own, options]))
        yield self.run(before, command, generator, *usual, *own, options, *kept_inside, *shared, source)

    def test(self) -> Actions:
        if self.option("runtest") or self.test_cmd:
            yield SetEnv({"CTEST_OUTPUT_ON_FAILURE": "True"})
        if self.option("runtest") is True and not self.test_cmd:
            yield self.run_step("test", "ctest", self._cmake_is_at_least("3.17") and "--no-tests=error", tests=True)
        else:
            yield from super().test()

    def _usual_definitions(self) -> Asking[Options]:
        return {
            "CMAKE_INSTALL_PREFIX": self.install_dir / self.install_target_subdir,
            "CMAKE_MESSAGE_LOG_LEVEL": "STATUS" if self._cmake_is_at_least("3.17") else None,
            "CMAKE_BUILD_TYPE": self.build_type or self._usual_build_type(),
            "CMAKE_INSTALL_LIBDIR:PATH": self.install_libdir or None,
            "CMAKE_POSITION_INDEPENDENT_CODE": True if self.toolchain_option("pic") else None,
            "CMAKE_SYSROOT": self.settings.sysroot,
            **(yield from self._compilers()),
            "CMAKE_VERBOSE_MAKEFILE": True,
            "CMAKE_FIND_USE_PACKAGE_REGISTRY": False,  # it would lead to whatever was once built in this home
            **(yield from self._dependencies()),
        }

    def _keep_inside(self, options: str) -> list[str]:
        """For a prefix in /opt, GNUInstallDirs moves these folders to /etc/opt and /var/opt unless they are absolute.

        It treats / and /usr alike, but only as the whole prefix, which no install has.
        """
        if not str(self.install_dir).startswith("/opt/"):
            return []
        prefix = variable_in(options, "CMAKE_INSTALL_PREFIX", CMAKE) or self.install_dir
        state = variable_in(options, "CMAKE_INSTALL_LOCALSTATEDIR", CMAKE) or "var"
        absolute = {}
        for kind, usual in {"SYSCONFDIR": "etc", "LOCALSTATEDIR": "var", "RUNSTATEDIR": f"{state}/run"}.items():
            chosen = variable_in(options, f"CMAKE_INSTALL_{kind}", CMAKE) or ""
            if not chosen.startswith(("/", "$")):
                folder = os.path.join(prefix, chosen or usual)
                absolute[f"CMAKE_INSTALL_{kind}"] = Expanded(folder) if "$" in folder else folder
        return CMAKE.format(absolute)

    def _usual_build_type(self) -> str:
        if self.toolchain_option("noopt"):
            return "Debug"
        return "RelWithDebInfo" if self.toolchain_option("debug") else "Release"

    def _compilers(self) -> Asking[Options]:
        found = {}
        if self.abs_path_compilers or self.settings.sysroot:  # or else CMake would take the sysroot's
            for language, variable in _COMPILERS.items():
                found[f"CMAKE_{language}_COMPILER"] = yield from _where_is(self.env.get(variable))
        return found

    def _dependencies(self) -> Asking[Options]:
        """CMake's own searches would prefer the system's Python, Boost and CUDA."""
        values: dict[str, object] = {}
        if python := self.dependency("Python"):
            names = ("PYTHON_EXECUTABLE", "Python_EXECUTABLE", f"Python{python.version[0]}_EXECUTABLE")
            values |= dict.fromkeys(names, python.root / "bin/python")
        if (boost := self.dependency("Boost")) and not self.allow_system_boost:
            values |= {"BOOST_ROOT": boost.root, "Boost_NO_SYSTEM_PATHS": True}
        if cuda := self.dependency("CUDA"):
            architectures = [capability.replace(".", "") for capability in cuda_capabilities(self.context)]
            values |= {
                "CMAKE_CUDA_HOST_COMPILER": (yield from _where_is(self.env.get("CXX", self.toolchain.compiler.cxx))),
                "CMAKE_CUDA_COMPILER": cuda.root / "bin/nvcc",
                "CMAKE_CUDA_ARCHITECTURES": architectures or "%(cuda_cc_cmake)s",  # `run` explains that
            }
        return values

    def _enter_object_dir(self) -> Asking[str]:
        """Answers with the folder of CMakeLists.txt, as seen from there."""
        separate = self.separate_build_dir
        source = shlex.quote(str(self.start_dir)) if separate else "."
        if separate:
            self.work_dir = self.build_dir / ("easybuild_obj" if separate is True else separate)
            yield from enter_folder(self.work_dir, fresh=separate is True)
        return os.path.join(source, self.srcdir) if self.srcdir else source

    def _folders(self, flag: str, flags: str, *variables: str) -> str:
        folders = [word.removeprefix(flag) for word in shell_words(self.env.get(flags, "")) if word.startswith(flag)]
        folders += [folder for variable in variables for folder in self.env.get(variable, "").split(":")]
        return ":".join(dict.fromkeys(filter(None, folders)))

    def _cmake_is_at_least(self, version: str) -> bool:
        cmake = self.dependency("CMake")
        return cmake is None or at_least(cmake.version, version)


def _where_is(program: str | None) -> Asking[str | None]:
    return (yield Probe(f"command -v {shlex.quote(program)}", placeholder=program)) if program else None
