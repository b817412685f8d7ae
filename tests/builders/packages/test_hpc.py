"""What the builders of MPI, FFTW, the BLAS libraries and HDF5 ask for."""

import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from stoker.actions import Completed, Find, Note, Probe, Remove, Require, Run, SetEnv, Unpack, Write
from stoker.builders import switch_in, variable_in
from stoker.builders.context import Loaded
from stoker.errors import InputError, StokerError
from stoker.lifecycle.registry import support_for
from stoker.modules.model import SetVariable
from stoker.settings import settings_under
from tests.builders.dry import DryBuild, recipe_of

GCC = {"name": "GCC", "version": "12.2.0"}
GOMPI = {"name": "gompi", "version": "2022b"}
FFTW_MPI = "EB_FFTW_period_MPI"


def build(easyblock, *, needs=(), given=None, machine="x86_64", **parameters):
    recipe = recipe_of(easyblock, **{"toolchain": GCC, "dependencies": [(name, "1") for name in needs], **parameters})
    package = replace(recipe.package, templates={**recipe.package.templates, "arch": machine})
    return DryBuild(replace(recipe, package=package), **(given or {})).run()


def configured(done):
    return [command.split() for command in done.commands("configure")]


def expected(done):
    return {group[0] for action in done.actions(Require) for group in action.files}


def answering(kind, text, answer):
    return {"answer": lambda action: answer if isinstance(action, kind) and text in action.command else None}


def on_host(*names):
    return {"also_loaded": [Loaded(name, "1", Path("/stand-in"), f"{name}/1", is_host=True) for name in names]}


@pytest.mark.parametrize(
    ("options", "state"),
    [
        ("--with-ucx=/a", True),
        ("--with-ucx=no", False),
        ("--with-ucx=nowhere", True),
        ("--enable-ucx --without-ucx", False),
        ("--with-ucx-libdir=/a", None),
    ],
)
def test_the_last_switch_counts(options, state):
    assert switch_in(options, "ucx") is state


@pytest.mark.parametrize(("options", "value"), [("A=1 A='2 3'", "2 3"), ('A="1"', "1"), ("A=", ""), ("BA=1", None)])
def test_the_last_variable_counts(options, value):
    assert variable_in(options, "A") == value


def test_openmpi_names_its_dependencies_and_turns_off_the_rest():
    (words,) = configured(build("EB_OpenMPI", version="4.1.4", needs=["hwloc", "UCX"], configopts="--with-cuda=here"))
    assert words[2:] == [
        *("--with-cuda=here", "--enable-mpirun-prefix-by-default", "--enable-shared", "--with-hwloc=/hwloc"),
        *("--with-libevent=internal", "--with-ofi=no", "--with-pmix=internal", "--with-ucx=/UCX", "--with-ucc=no"),
        "--without-verbs",
    ]


@pytest.mark.parametrize(
    ("version", "options", "launcher"),
    [("4.1.1", {"verbs"}, "orterun"), ("4.1.4", {"verbs", "ucc"}, "orterun"), ("5.0.3", {"ucc", "prrte"}, "prterun")],
)
def test_openmpi_gets_the_options_of_its_version(version, options, launcher):
    done = build("EB_OpenMPI", version=version)
    assert {name for name in ("verbs", "ucc", "prrte") if f"-{name}" in done.commands("configure")[0]} == options
    assert expected(done) & {"bin/orterun", "bin/prterun"} == {f"bin/{launcher}"}


@pytest.mark.parametrize(("needs", "option"), [([], "--with-verbs"), (["UCX"], "--without-verbs")])
def test_openmpi_takes_the_hosts_verbs_unless_it_has_ucx(needs, option):
    done = build("EB_OpenMPI", version="4.1.4", needs=needs, given=answering(Probe, "verbs.h", "found"))
    assert option in configured(done)[0]


def test_stand_ins_are_left_to_the_compiler():
    done = build("EB_OpenMPI", version="4.1.4", given=on_host("hwloc", "UCX"))
    assert {"--with-hwloc=external", "--with-ucx=yes"} <= set(configured(done)[0])
    assert "--with-zlib" in configured(build("EB_HDF5", given=on_host("zlib")))[0]


def test_openmpi_runs_two_ranks_even_without_its_sources():
    done = build("EB_OpenMPI", version="5.0.3")
    again = DryBuild(done.build.context.spec.recipe)
    runs = [run for run in again.run(again.build.recheck(done.build.module)).runs() if "mpirun -n 2" in run.command]
    assert [run.command.split()[0] for run in runs] == ["mpicc", "mpifort"]
    assert all(run.env["PRTE_MCA_rmaps_default_mapping_policy"] == ":oversubscribe" for run in runs)
    assert all(run.env["OMPI_MCA_pml"] == "ob1" for run in runs)  # not through a network card


@pytest.mark.parametrize(("needs", "option"), [([], "--without-hwloc"), (["hwloc"], "--with-hwloc=/hwloc")])
def test_mpich_has_hwloc_only_from_a_dependency(needs, option):
    (command,) = configured(build("EB_MPICH", version="4.2.1", needs=needs))
    assert [word for word in command if "hwloc" in word] == [option]


def test_fftw_builds_each_precision_from_fresh_sources_with_the_instructions_that_serve_it():
    cpu = answering(Probe, "cpuinfo", "flags : fpu sse sse2 avx avx512f")
    done = build("EB_FFTW", with_openmp=False, with_threads=False, with_shared=False, configopts="--x", given=cpu)
    assert [words[2:] for words in configured(done)] == [
        ["--x", "--enable-single", "--enable-avx", "--enable-sse2", "--enable-sse"],
        ["--x", "--enable-avx", "--enable-sse2"],
        ["--x", "--enable-long-double"],
        ["--x", "--enable-quad-precision"],
    ]
    assert len(done.actions(Unpack)) == 4
    assert {name for name in expected(done) if "lib" in name} == {f"lib/libfftw3{x}.a" for x in ("f", "", "l", "q")}


def test_fftw_for_any_cpu_takes_only_what_the_recipe_asks_for():
    done = build("EB_FFTW", use_fma=True, use_sse2=False, given={"optarch": "GENERIC"})
    assert [word for word in configured(done)[1] if "avx" in word or "sse" in word] == ["--enable-avx-128-fma"]


@pytest.mark.parametrize(
    ("machine", "option", "builds"), [("aarch64", "--enable-neon", [0, 1]), ("ppc64le", "--enable-vsx", [1])]
)
def test_fftw_on_other_machines(machine, option, builds):
    commands = configured(build("EB_FFTW", machine=machine))
    assert len(commands) == 3
    assert [number for number, words in enumerate(commands) if option in words] == builds


def test_fftw_has_mpi_in_all_but_quad_precision():
    done = build("EB_FFTW", toolchain=GOMPI, runtest="check")
    assert ["--enable-mpi" in words for words in configured(done)] == [True, True, True, False]
    assert {"lib/libfftw3l_mpi.so", "include/fftw3l-mpi.f03"} <= expected(done)
    assert "lib/libfftw3q_mpi.so" not in expected(done)


def test_each_list_item_is_built_in_each_precision():
    done = build("EB_FFTW", with_long_double_prec=False, with_quad_prec=False, configopts=["--a", "--b"])
    pairs = [("--enable-single" in words, words[2]) for words in configured(done)]
    assert pairs == [(True, "--a"), (False, "--a"), (True, "--b"), (False, "--b")]


def test_fftw_mpi_leaves_programs_and_package_files_to_the_serial_one():
    done = build(FFTW_MPI, toolchain=GOMPI, needs=["FFTW"])
    assert len(configured(done)) == 3
    assert "--enable-threads" not in configured(done)[0]
    assert Path("/install/lib/pkgconfig") in {action.path for action in done.actions(Remove, "post-install")}
    assert all("_mpi." in name for name in expected(done) if name.startswith("lib/"))


def test_openblas_installs_the_usual_library_last():
    done = build("EB_OpenBLAS", version="0.3.27")
    same = "BINARY=64 CC=gcc FC=gfortran MAKE_NB_JOBS=-1 USE_OPENMP=1 USE_THREAD=1"
    assert done.commands("install") == [
        f"make install {same} INTERFACE64=1 SYMBOLSUFFIX=64_ PREFIX=/install",
        f"make install {same} INTERFACE64=1 LIBPREFIX=libopenblas64 PREFIX=/install",
        f"make install {same} PREFIX=/install",
    ]
    assert all(run.command.startswith(f"make shared {same}") and run.pool for run in done.runs("build"))
    assert all("CFLAGS='-O2" in command for command in done.commands("build"))
    assert {"lib/libopenblas.so", "lib/libopenblas64.a", "lib/libopenblas64_.so"} <= expected(done)


def test_openblas_keeps_the_recipes_variables():
    options = "USE_OPENMP='0' NO_LAPACKE=1"
    done = build("EB_OpenBLAS", version="0.3.21", enable_ilp64=False, buildopts=options, given={"optarch": "GENERIC"})
    (command,) = done.commands("build")
    assert command.startswith(f"make libs netlib shared {options} ")
    assert "USE_OPENMP=1" not in command
    assert "DYNAMIC_ARCH=1" in command
    assert "include/lapacke.h" not in expected(done)


@pytest.mark.parametrize(("limit", "most"), [(None, 4), (2, 2)])
def test_openblas_does_not_hold_the_whole_pool_for_its_tests(limit, most):
    done = build("EB_OpenBLAS", run_lapack_tests=True, **({"maxparallel": limit} if limit else {}))
    assert {run.max_cores for run in done.runs("test")} == {most}


def lapack_summary(numerical, other):
    return Completed(0, f"--> ALL PRECISIONS\t4150000\t\t{numerical}\t(0.004%)\t{other}\t(0.000%)\t\n")


def openblas_tested(target, answer, **choices):
    given = answering(Run, f"make {target} ", answer) | choices
    limits = {"run_lapack_tests": True, "max_failing_lapack_tests_num_errors": 150}
    trace = DryBuild(recipe_of("EB_OpenBLAS", toolchain=GCC, enable_ilp64=False, **limits), **given)
    trace.build.package.context = replace(trace.build.context, dry_run=False)
    return trace.run()


@pytest.mark.parametrize(
    ("target", "answer", "cause"),
    [
        ("lapack-test", lapack_summary(151, 0), "151 of 4150000 LAPACK tests had numerical errors, and .* allows 150"),
        ("lapack-test", lapack_summary(0, 1), "1 of 4150000 LAPACK tests had other errors"),
        ("lapack-test", Completed(0, "python: not found"), "without its summary"),
        ("tests", Completed(0, " ******* FATAL ERROR - LESS THAN HALF ACCURATE ****\n"), "errors: FATAL ERROR - LESS"),
    ],
)
def test_openblas_fails_on_what_its_tests_print(target, answer, cause):
    with pytest.raises(StokerError, match=cause):
        openblas_tested(target, answer)
    assert any(note.warning for note in openblas_tested(target, answer, ignore_test_failure=True).actions(Note))


def test_openblas_allows_failures_up_to_the_limit():
    (note,) = openblas_tested("lapack-test", lapack_summary(150, 0)).actions(Note, "test")
    assert "150 had numerical errors" in note.text


@pytest.mark.parametrize(
    ("name", "optarch", "configuration", "library"),
    [
        ("BLIS", "", "auto", "blis"),
        ("BLIS", "GENERIC", "x86_64", "blis"),
        ("AOCL-BLAS", "GENERIC", "amdzen", "blis-mt"),
    ],
)
def test_blis(name, optarch, configuration, library):
    done = build("EB_BLIS", name=name, given={"optarch": optarch})
    options = ["--enable-cblas", "--enable-shared", "--enable-threading=openmp", 'CC="$CC"', configuration]
    assert configured(done)[0][2:] == options
    assert f"lib/lib{library}.so" in expected(done)


def test_flexiblas_links_its_back_ends_and_only_names_imkl():
    done = build("EB_FlexiBLAS", needs=["OpenBLAS", "AOCL-BLAS"], backends=["OpenBLAS", "AOCL-BLAS", "imkl"])
    wanted = {"-DEXTRA='OpenBLAS;AOCL_mt'", "-DAOCL_mt_LIBRARY=blis-mt", "-DFLEXIBLAS_DEFAULT=OpenBLAS", "-DLAPACK=ON"}
    assert wanted <= set(configured(done)[0])
    assert "[IMKL]" in done.actions(Write, "install")[0].text
    assert "flexiblas list | grep AOCL_MT" in done.commands("sanity")
    (tests,) = done.commands("test")
    assert tests.startswith('export LD_LIBRARY_PATH="/build/easybuild_obj/lib:') and tests.endswith("&& make test")


def test_flexiblas_takes_the_dependencies_for_back_ends():
    done = build("EB_FlexiBLAS", needs=["BLIS"], builddependencies=[("CMake", "3")], configopts="-DLAPACK=OFF")
    assert "-DEXTRA=BLIS" in configured(done)[0]
    assert "-DLAPACK=ON" not in configured(done)[0]


@pytest.mark.parametrize("rpath", ["--rpath", "--no-rpath"])
def test_flexiblas_may_have_a_back_end_that_its_module_does_not_load(site, rpath):
    if not (shutil.which("cmake") and shutil.which("cc")):
        pytest.skip("needs cmake and cc")
    site.script("BLIS", "mkdir lib && echo 'int blis;' | cc -shared -xc - -o lib/libblis.so")
    lists = """cmake_minimum_required(VERSION 3.13)
        project(flexiblas C)
        add_library(flexiblas_blis MODULE plugin.c)
        target_link_libraries(flexiblas_blis ${BLIS_LIBRARY})
        install(TARGETS flexiblas_blis DESTINATION lib/flexiblas)"""
    files = {"CMakeLists.txt": lists, "plugin.c": "extern int blis; int use(void) { return blis; }"}
    source = {"sources": ["flexiblas-1.0.tar.gz"], "checksums": [site.tarball("flexiblas", files)]}
    component = ("FlexiBLAS", "1.0", {**source, "start_dir": "flexiblas-1.0", "backends": ["BLIS"], "runtest": False})
    done = site.build(site.recipe("FlexiBLAS", builddependencies=[("BLIS", "1.0")], components=[component]), rpath)
    assert ("libblis.so" in done.output) == (rpath == "--no-rpath")


def test_scalapack_is_built_with_cmake_from_2_1_on():
    assert build("EB_ScaLAPACK", version="2.1.0", toolchain=GOMPI).commands("configure")[0].startswith("cmake ")
    old = support_for(recipe_of("EB_ScaLAPACK", version="2.0.2"), None, settings_under(Path("/prefix")))
    assert old.reason == "no support for ScaLAPACK before 2.1"


def test_hdf5_keeps_intel_mpi_from_clashing_with_stdio():
    done = build("EB_HDF5", toolchain={"name": "iimpi", "version": "2023a"}, toolchainopts={"usempi": True})
    assert 'CXXFLAGS="$CXXFLAGS -DMPICH_IGNORE_CXX_SEEK"' in done.commands("build")[0]


def test_parallel_hdf5():
    done = build("EB_HDF5", toolchain=GOMPI, toolchainopts={"usempi": True}, needs=["Szip"])
    assert {"--with-szlib=/Szip", "--enable-parallel", "--enable-unsupported", "FC=mpifort"} < set(configured(done)[0])
    assert any("RUNPARALLEL" in action.values for action in done.actions(SetEnv, "prepare"))
    assert "OMPI_SKIP_MPICXX" in done.commands("build")[0]
    assert {"bin/h5pcc", "bin/h5pfc", "bin/ph5diff", "lib/libhdf5_cpp.so"} <= expected(done)
    assert SetVariable("HDF5_DIR", "/install") in done.build.module.changes
    assert "-L/install/lib -lhdf5" in done.actions(Write, "install")[0].text


def test_hdf5_leaves_off_what_the_recipe_turned_off_and_keeps_its_own_pc_file():
    has_pc = {"answer": lambda action: [Path("/x")] if isinstance(action, Find) and "hdf5" in action.pattern else None}
    done = build("EB_HDF5", configopts="--disable-cxx", given=has_pc)
    assert "--disable-parallel" in configured(done)[0]
    assert "--enable-cxx" not in configured(done)[0]
    assert expected(done) & {"bin/h5cc", "bin/h5c++", "bin/h5pcc"} == {"bin/h5cc"}
    assert not done.actions(Write, "install")


def test_ucx_plugins_add_to_those_that_ucx_has():
    built = answering(Probe, "ucx_info -b", '#define uct_MODULES   ":ib:cma"\n#define ucm_MODULES   ""')
    done = build("EB_UCX_Plugins", needs=["UCX", "CUDA", "GDRCopy"], given=built)
    assert done.commands("configure")[0].startswith("autoreconf -i && ./configure")
    assert configured(done)[0][-2:] == ["--with-cuda=/CUDA", "--with-gdrcopy=/GDRCopy"]
    assert done.commands("install") == [f"make -C src/{part}/cuda install" for part in ("uct", "ucm", "tools/perf")]
    assert {c.name: c.value for c in done.build.module.changes if c.name.startswith("EB_UCX")} == {
        "EB_UCX_uct_MODULES": ":ib:cma:cuda",
        "EB_UCX_ucm_MODULES": ":cuda",
        "EB_UCX_ucx_perftest_MODULES": ":cuda",
        "EB_UCX_uct_cuda_MODULES": ":gdrcopy",
    }


@pytest.mark.parametrize(
    ("easyblock", "parameters", "cause"),
    [
        ("EB_FFTW", {f"with_{name}_prec": False for name in ("single", "double", "long_double", "quad")}, "precision"),
        (FFTW_MPI, {"needs": ["FFTW"]}, "needs MPI"),
        (FFTW_MPI, {"toolchain": GOMPI}, "needs the serial FFTW"),
        ("EB_BLIS", {"toolchainopts": {"openmp": True}, "threading_implementation": "pthreads"}, "ask for OpenMP"),
        ("EB_FlexiBLAS", {"backends": ["BLIS"]}, "BLIS is not a dependency"),
        ("EB_UCX_Plugins", {"needs": ["UCX"]}, "no plug-in to build"),
    ],
)
def test_a_recipe_that_contradicts_itself_is_refused(easyblock, parameters, cause):
    with pytest.raises(StokerError, match=cause):
        build(easyblock, **parameters)


def test_a_limit_must_be_a_number():
    with pytest.raises(InputError, match="must be a whole number"):
        build("EB_OpenBLAS", max_failing_lapack_tests_num_errors="many")


def test_scipy_is_compiled_and_tested_in_phases_of_their_own_so_that_resume_keeps_the_first():
    extensions = [("scipy", "1.10.1"), ("six", "1.0")]
    done = build("PythonBundle", needs=["Python", "OpenBLAS"], sources=[], exts_list=extensions)
    assert done.commands("extensions scipy 1.10.1 build") == ["ninja -v"]
    assert [run.tests for run in done.runs("extensions scipy 1.10.1 test")] == [False, True]
    assert {phase for phase, _, _ in done.steps if "six" in phase} == {"extensions six 1.0"}


def test_openmpi_without_fortran_is_not_checked_for_it():
    done = build("EB_OpenMPI", version="4.1.4", configopts="--disable-mpi-fortran")
    assert not [text for text in (*expected(done), *done.commands("sanity")) if "mpif" in text]


def test_score_p_builds_its_plug_in_for_the_compilers_llvm():
    lompi = {"name": "lompi", "version": "2025b"}
    done = build("EB_Score_minus_P", name="Score-P", version="9.4", toolchain=lompi, needs=["LLVM"])
    assert "--with-llvm=/LLVM/bin" in configured(done)[0]


def test_siesta_links_the_threaded_fft_of_mkl():
    done = build("EB_Siesta", version="4.1.5", toolchain={"name": "intel", "version": "2022a"}, needs=["imkl"])
    (line,) = (line for line in done.actions(Write, "configure")[0].text.splitlines() if line.startswith("FFTW_LIBS"))
    assert "-lmkl_intel_thread" in line


def test_without_pip_a_fortran_python_package_is_built_by_numpys_distutils():
    done = build("FortranPythonPackage", dependencies=[("Python", "3.12.3")], use_pip=False)
    assert done.commands("build") == ["/Python/bin/python setup.py build --fcompiler=gnu95"]
    assert done.actions(SetEnv, "build") == [SetEnv({"LDFLAGS": None})]
