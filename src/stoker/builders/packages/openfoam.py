"""OpenFOAM: the Foundation's (13), that of OpenCFD (v2506), and foam-extend."""

from pathlib import Path

from stoker.builders import (
    Actions,
    Builder,
    Find,
    Link,
    Move,
    Parameter,
    SanityPaths,
    SetEnv,
    Substitute,
    at_least,
    exists,
    leading,
    quoted,
    words,
)
from stoker.builders.science.libraries import by_compiler
from stoker.builders.science.make_variables import assign, literal
from stoker.builders.science.testing import ranks_environment

_TOOLS = "blockMesh boundaryFoam checkMesh deformedGeom engineSwirl refineMesh surfaceAdd surfaceFind"
# More programs, each with the Foundation's first version that has it, and the first that has it no longer.
_PASSING_TOOLS = {
    "buoyantBoussinesqSimpleFoam": ("0", "7"),
    "sonicFoam": ("0", "7"),
    "buoyantSimpleFoam": ("0", "10"),
    "engineFoam": ("0", "10"),
    "buoyantFoam": ("10", "11"),
    "reactingFoam": ("10", "11"),
    "modifyMesh": ("0", "12"),
}
_PLATFORMS = {"x86_64": "linux64", "aarch64": "linuxArm64", "ppc64le": "linuxPPC64le", "riscv64": "linuxRiscV64"}
_LIBRARIES = ("SCOTCH", "METIS", "CGAL", "ParaView")


class OpenFOAM(Builder):
    """Users source its bashrc, which is changed to keep the choices that the module makes."""

    oldest = "4"
    parameters = {"buildininstalldir": True}

    sanity_check_motorbike = Parameter[bool](True)
    sanity_check_oversubscribe = Parameter[bool](True)

    @property
    def _is_extend(self) -> bool:
        return "extend" in self.name.lower()

    @property
    def _is_opencfd(self) -> bool:
        return self.version.startswith("v")

    def _foundation_has(self, version: str) -> bool:
        return not (self._is_extend or self._is_opencfd) and at_least(leading(self.version, 1), version)

    @property
    def _project(self) -> Path:
        release = "-".join(self.version.split("-")[:2])
        return self.install_dir / f"{'foam-extend' if self._is_extend else self.name}-{release}"

    @property
    def _label_size(self) -> str:
        return "64" if self.toolchain_option("i8") else "32"

    def _choices(self) -> dict[str, str]:
        return {
            "FOAM_INST_DIR": str(self.install_dir),
            "WM_COMPILER": by_compiler(self, {"GCC": "Gcc", "Intel": "Icc"}),
            "WM_COMPILE_OPTION": "Debug" if self.toolchain_option("debug") else "Opt",
            "WM_MPLIB": "EASYBUILDMPI",  # the recipes' patches add a case by this name
            **({} if self._is_extend else {"WM_LABEL_SIZE": self._label_size}),
        }

    def unpack(self) -> Actions:
        yield from super().unpack()
        if self.source_dirs and self.start_dir != self._project:
            if self.start_dir == self.install_dir:
                for path in (yield Find("*", self.install_dir)):
                    yield Move(path, self._project / path.name)
            else:
                yield Move(self.start_dir, self._project)
            self.start_dir = self.work_dir = self.source_dirs[0] = self._project

    def configure(self) -> Actions:
        choices = self._choices()
        if choices["WM_COMPILER"] == "Gcc":  # gold can't link it
            yield SetEnv({name: words(self.env.get(name), "-fuse-ld=bfd") for name in ("CFLAGS", "CXXFLAGS")})
        yield from self._edit_settings()
        yield from self._edit_rules()
        # Its readers for ParaView are built with CMake.
        searched = {"CMAKE_INCLUDE_PATH": self.env.get("CPATH"), "CMAKE_LIBRARY_PATH": self.env.get("LIBRARY_PATH")}
        yield SetEnv({"FOAM_VERBOSE": "1", **choices, **self._library_variables(), **searched})

    def _edit_settings(self) -> Actions:
        names = "|".join([*(name for name in self._choices() if name.startswith("WM_")), "WM_THIRD_PARTY_DIR"])
        version = literal(self.version)
        no_third_party = (r"^(setenv|export) WM_THIRD_PARTY_USE_", r"# \g<0>")
        for_bash = (
            (r"^export WM_PROJECT_VERSION=.*", rf"export WM_PROJECT_VERSION={version} #\g<0>"),
            (rf"^export ({names})=(.*)", r": ${\1:=\2}; export \1"),
        )
        for_csh = (
            (r"^setenv WM_PROJECT_VERSION .*", f"setenv WM_PROJECT_VERSION {version}"),
            (rf"^setenv ({names}) ", r"if (! $?\1) \g<0>"),
        )
        yield Substitute(self._project / "etc/bashrc", (no_third_party, *for_bash))
        yield Substitute(self._project / "etc/cshrc", (no_third_party, *for_csh))

    def _edit_rules(self) -> Actions:
        """Those for debugging are left alone, so that they stay without optimisation."""
        replacements = (
            assign("cc", self._wrapper("CC")),
            assign("CC", self._wrapper("CXX")),
            assign("cOPT", self.env.get("CFLAGS", "")),
            assign(r"c\+\+OPT", self.env.get("CXXFLAGS", "")),
            (r"^(CPP[ \t]*:?=[ \t]*)/lib/cpp", r"\1cpp"),
        )
        rules = self._project / "wmake/rules"
        for folders in ("linux*", "General/*") if self._is_opencfd else ("linux*",):
            guess = (rules / folders / "c++",)
            for file in (yield Find(f"{folders}/c*", rules, "file", guess)):
                if file.name in ("c", "cOpt", "c++", "c++Opt"):
                    yield Substitute(file, replacements)

    def _wrapper(self, language: str) -> str:
        """Users compile their own solvers by these rules, in shells that lack the toolchain's variables."""
        serial = self.env.get(f"{language}_SEQ") or self.env.get(language, "")
        wrapper, mpi = self.env.get(f"MPI{language}", serial), self.toolchain.mpi
        if mpi and mpi.family == "OpenMPI":
            return f'OMPI_{language}="{serial}" {wrapper}'
        return f'{wrapper} -{language.lower()}="{serial}"' if mpi else serial

    def _library_variables(self) -> dict[str, str]:
        variables: dict[str, str] = {}
        at_run_time = [needed.name for needed in self.recipe.dependencies if not needed.build_only]
        for name in at_run_time if self._is_extend else _LIBRARIES:
            if (found := self.dependency(name)) and self._is_extend:
                variables |= {f"{name.upper()}_SYSTEM": "1", f"{name.upper()}_DIR": str(found.root)}
                folders = ("bin", "lib", "include")
                variables |= {f"{name}_{folder}_DIR".upper(): str(found.root / folder) for folder in folders}
            elif found:
                variables[f"{name.upper()}_ROOT"] = str(found.root)
        if "CGAL_ROOT" in variables and (boost := self.dependency("Boost")):
            variables["BOOST_ROOT"] = str(boost.root)
        return variables

    def build(self) -> Actions:
        if self._is_extend:
            clean, scripts = "wcleanAll", ["Allwmake.firstInstall"]
        elif self._is_opencfd:
            clean = "wclean -platform -all" if at_least(self.version, "2006") else "wcleanPlatform -all"
            scripts = ["Allwmake -log"]
            if (yield from exists(self._project / "Allwmake-plugins", guess=at_least(self.version, "2406"))):
                scripts.append("Allwmake-plugins -log")
        else:
            clean, scripts = "wcleanPlatform -all" if self._foundation_has("5") else "wcleanAll", ["Allwmake"]
        project = quoted(self._project)
        makes = [words(self.before_step("build"), f"bash {project}/{script}") for script in scripts]
        yield self.run(
            " && ".join([f"source {project}/etc/bashrc", f"(cd {project} && {clean})", *makes]),
            env={"WM_NCOMPPROCS": self.templates()["parallel"]},
            replies=((r"Proceed without compiling \w+ ?\??.*", "Y"),) if self._is_extend else (),
        )

    def install(self) -> Actions:
        """The RPATH leads to lib/, so the libraries for MPI must be there too, or the dummies would be loaded."""
        for library in (yield Find("platforms/*/lib/*mpi/*.so", self._project, "file")):
            yield Link(library.parent.with_name(library.name), f"{library.parent.name}/{library.name}")

    def module_variables(self) -> dict[str, str | Path]:
        scripts = {"FOAM_BASH": self._project / "etc/bashrc", "FOAM_CSH": self._project / "etc/cshrc"}
        return {**self._choices(), "WM_PROJECT_VERSION": self.version, **scripts}

    def sanity_paths(self) -> SanityPaths:
        choices, system = self._choices(), _PLATFORMS.get(self.arch, "linux64")
        system = system.replace("Arm", "ARM") if self._is_opencfd else system
        platform = f"{system}{choices['WM_COMPILER']}DPInt{self._label_size}{choices['WM_COMPILE_OPTION']}"
        files, tools = ["bin/paraFoam", "etc/bashrc", "etc/cshrc"], _TOOLS.split()
        release = "0" if self._is_extend or self._is_opencfd else leading(self.version, 1)
        tools += [name for name, (new, gone) in _PASSING_TOOLS.items() if int(new) <= int(release) < int(gone)]
        if self._is_extend:
            programs, libraries = f"applications/bin/{platform}", f"lib/{platform}"
            tools.append("surfaceSmooth")
            files += [f"{libraries}/lib{name}Decomp.so" for name in ("metis", "parMetis", "scotch")]
        else:
            programs, libraries = f"platforms/{platform}/bin", f"platforms/{platform}/lib"
            tools.append("surfaceLambdaMuSmooth")
            if self._is_opencfd and at_least(self.version, "2406") and len(self.part.sources) > 1:
                tools.append("cartesianMesh")  # of the plugins, which come in an archive of their own
            mpi = "eb-mpi" if self._is_opencfd else "mpi"
            files += [f"{libraries}/{kind}/lib{n}.so" for kind in (mpi, "dummy") for n in ("Pstream", "ptscotchDecomp")]
            files += ["bin/foamMonitor", f"{libraries}/libscotchDecomp.so", f"{libraries}/dummy/libscotchDecomp.so"]
        files += [f"{programs}/{tool}" for tool in tools]
        top = self._project.name
        return [f"{top}/{file}" for file in files], [f"{top}/{programs}", f"{top}/{libraries}"]

    def sanity_commands(self) -> list[str]:
        commands = ["source $FOAM_BASH"]
        if self.dependency("gnuplot") and not self._is_extend:
            commands.append("source $FOAM_BASH && ! foamMonitor -h 2>&1 | grep 'not installed'")
        if self._is_opencfd:
            commands.append("source $FOAM_BASH && command -V $(wmake -show-cxx) && command -V $(wmake -show-c)")
        if self.sanity_check_motorbike and self._foundation_has("6"):
            commands.append(self._motorbike())
        return commands

    def _motorbike(self) -> str:
        """The tutorial that meshes and solves in parallel."""
        if self._foundation_has("11"):
            case, serial = "incompressibleFluid/motorBike", ["blockMesh"]
            steps = ["find . -type f -iname '*level*' -delete", "runParallel renumberMesh -overwrite"]
            steps += ["runParallel potentialFoam -initialiseUBCs", "runParallel simpleFoam"]
        else:
            case, serial = "incompressible/simpleFoam", ["surfaceFeatures", "blockMesh"]
            steps = [f"runParallel {n}" for n in ("snappyHexMesh -overwrite", "patchSummary", "potentialFoam")]
            steps += ["runParallel simpleFoam", "runApplication reconstructParMesh -constant"]
            steps += ["runApplication reconstructPar -latestTime"]
        geometry = "geometry" if self._foundation_has("9") else "triSurface"
        ranks = ranks_environment(self)
        if not self.sanity_check_oversubscribe:
            ranks = {name: value for name, value in ranks.items() if "rmaps" not in name}
        start = [
            *(f"export {name}={quoted(value)}" for name, value in ranks.items()),
            f"cp -dR --preserve=timestamps {quoted(self._project / 'tutorials' / case / 'motorBike')} .",
            "chmod -R u+w motorBike && cd motorBike && source $FOAM_BASH && . $WM_PROJECT_DIR/bin/tools/RunFunctions",
            f"cp $FOAM_TUTORIALS/resources/geometry/motorBike.obj.gz constant/{geometry}/",
            *(f"runApplication {name}" for name in (*serial, "decomposePar -copyZero")),
        ]
        return " && ".join(start + steps)
