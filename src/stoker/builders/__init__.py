"""All that a builder's author needs, in one import. docs/builders.md is the guide.

The generic builders are imported when they are asked for, so that a plan loads only those that it uses. They, and what
they stand on, name the modules below instead of this one.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from stoker.actions import (
    CORES,
    MEMORY_MB,
    Action,
    Actions,
    AddMode,
    ApplyPatch,
    Asking,
    ChangeDir,
    Completed,
    Copy,
    Find,
    Link,
    MakeDir,
    Move,
    Note,
    Probe,
    Read,
    Remove,
    Require,
    Run,
    RunTogether,
    SetEnv,
    Substitute,
    Unpack,
    Write,
)
from stoker.builders.base import Builder, SanityPaths, Step
from stoker.builders.context import BuildContext, Loaded
from stoker.builders.cuda import cuda_capabilities, gencode_flags
from stoker.builders.finding import find_builder
from stoker.builders.helpers import (
    HEADERS,
    WITH_LIBRARIES,
    as_list,
    at_least,
    enter_folder,
    exists,
    leading,
    matches,
    only_match,
    quoted,
    words,
)
from stoker.builders.licensed import LicenceSetting, Licensed, server_setting
from stoker.builders.options import (
    CMAKE,
    CONFIGURE,
    MAKE,
    MESON,
    Expanded,
    Options,
    Syntax,
    switch_in,
    variable_in,
)
from stoker.builders.parameters import OF_CONFIGURE, Parameter
from stoker.errors import InputError, StokerError
from stoker.modules.model import AddPath, Change, Module, SetVariable
from stoker.recipe.model import Part, Recipe, Source
from stoker.settings import Settings

if TYPE_CHECKING:
    from stoker.builders.generic.binaries_tarball import BinariesTarball
    from stoker.builders.generic.binary import Binary
    from stoker.builders.generic.build_env import BuildEnv
    from stoker.builders.generic.bundle import Bundle
    from stoker.builders.generic.cargo import Cargo
    from stoker.builders.generic.cargo_meson_ninja import CargoMesonNinja
    from stoker.builders.generic.cargo_python_bundle import CargoPythonBundle
    from stoker.builders.generic.cargo_python_package import CargoPythonPackage
    from stoker.builders.generic.cmake_make import CMakeMake
    from stoker.builders.generic.cmake_make_cp import CMakeMakeCp
    from stoker.builders.generic.cmake_ninja import CMakeNinja
    from stoker.builders.generic.cmake_python_package import CMakePythonPackage
    from stoker.builders.generic.cmd_cp import CmdCp
    from stoker.builders.generic.conda import Conda
    from stoker.builders.generic.configure_make import ConfigureMake
    from stoker.builders.generic.configure_make_python_package import ConfigureMakePythonPackage
    from stoker.builders.generic.dataset import Dataset
    from stoker.builders.generic.fortran_python_package import FortranPythonPackage
    from stoker.builders.generic.go_package import GoPackage
    from stoker.builders.generic.intel_base import IntelBase
    from stoker.builders.generic.julia_bundle import JuliaBundle
    from stoker.builders.generic.julia_package import JuliaPackage
    from stoker.builders.generic.make_cp import MakeCp
    from stoker.builders.generic.meson_ninja import MesonNinja
    from stoker.builders.generic.module_rc import ModuleRC
    from stoker.builders.generic.nvidia_base import NvidiaBase
    from stoker.builders.generic.ocaml_package import OCamlPackage
    from stoker.builders.generic.octave_package import OctavePackage
    from stoker.builders.generic.packed_binary import PackedBinary
    from stoker.builders.generic.perl_bundle import PerlBundle
    from stoker.builders.generic.perl_module import PerlModule
    from stoker.builders.generic.python_bundle import PythonBundle
    from stoker.builders.generic.python_package import PythonPackage
    from stoker.builders.generic.r_package import RPackage
    from stoker.builders.generic.rocm_component import ROCmComponent
    from stoker.builders.generic.rpm import Rpm
    from stoker.builders.generic.ruby_gem import RubyGem
    from stoker.builders.generic.scons import SCons
    from stoker.builders.generic.system_compiler import SystemCompiler
    from stoker.builders.generic.system_compiler_gcc import SystemCompilerGCC
    from stoker.builders.generic.tarball import Tarball
    from stoker.builders.generic.toolchain import Toolchain
    from stoker.builders.generic.waf import Waf
    from stoker.builders.language import Language, LanguagePackage
else:

    def __getattr__(name: str) -> type[Builder]:
        if name in ("Language", "LanguagePackage"):
            return getattr(import_module("stoker.builders.language"), name)
        if (found := find_builder("generic", name)) is None or found.__name__ != name:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return found


__all__ = [
    "CMAKE",
    "CONFIGURE",
    "CORES",
    "HEADERS",
    "MAKE",
    "MEMORY_MB",
    "MESON",
    "OF_CONFIGURE",
    "WITH_LIBRARIES",
    "Action",
    "Actions",
    "AddMode",
    "AddPath",
    "ApplyPatch",
    "Asking",
    "BinariesTarball",
    "Binary",
    "BuildContext",
    "BuildEnv",
    "Builder",
    "Bundle",
    "CMakeMake",
    "CMakeMakeCp",
    "CMakeNinja",
    "CMakePythonPackage",
    "Cargo",
    "CargoMesonNinja",
    "CargoPythonBundle",
    "CargoPythonPackage",
    "Change",
    "ChangeDir",
    "CmdCp",
    "Completed",
    "Conda",
    "ConfigureMake",
    "ConfigureMakePythonPackage",
    "Copy",
    "Dataset",
    "Expanded",
    "Find",
    "FortranPythonPackage",
    "GoPackage",
    "InputError",
    "IntelBase",
    "JuliaBundle",
    "JuliaPackage",
    "Language",
    "LanguagePackage",
    "LicenceSetting",
    "Licensed",
    "Link",
    "Loaded",
    "MakeCp",
    "MakeDir",
    "MesonNinja",
    "Module",
    "ModuleRC",
    "Move",
    "Note",
    "NvidiaBase",
    "OCamlPackage",
    "OctavePackage",
    "Options",
    "PackedBinary",
    "Parameter",
    "Part",
    "PerlBundle",
    "PerlModule",
    "Probe",
    "PythonBundle",
    "PythonPackage",
    "ROCmComponent",
    "RPackage",
    "Read",
    "Recipe",
    "Remove",
    "Require",
    "Rpm",
    "RubyGem",
    "Run",
    "RunTogether",
    "SCons",
    "SanityPaths",
    "SetEnv",
    "SetVariable",
    "Settings",
    "Source",
    "Step",
    "StokerError",
    "Substitute",
    "Syntax",
    "SystemCompiler",
    "SystemCompilerGCC",
    "Tarball",
    "Toolchain",
    "Unpack",
    "Waf",
    "Write",
    "as_list",
    "at_least",
    "cuda_capabilities",
    "enter_folder",
    "exists",
    "gencode_flags",
    "leading",
    "matches",
    "only_match",
    "quoted",
    "server_setting",
    "switch_in",
    "variable_in",
    "words",
]
