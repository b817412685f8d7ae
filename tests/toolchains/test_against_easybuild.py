"""EasyBuild and stoker set up each toolchain on the same empty installs, and must export the same variables.

EasyBuild really runs up to the install step, since `eb -x` leaves out what depends on files.
"""

import os
import re
import shutil
import subprocess

import pytest

from stoker.actions import Find
from stoker.builders.context import Loaded
from stoker.modules.model import variable_suffix
from stoker.recipe.collection.index import default_collection
from stoker.recipe.reading.reader import read_recipe
from stoker.testing import DryBuild
from stoker.toolchains.options import known_options
from stoker.toolchains.table import COMPILERS, NATIVE

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("eb"), reason="needs EasyBuild on PATH")]

RECIPE = """easyblock = 'Binary'
name = 'case{number}'
version = '1'
homepage = 'https://example.org'
description = 'Writes down its environment'
toolchain = {{'name': {name!r}, 'version': {version!r}}}
toolchainopts = {options!r}
sources = ['nothing.sh']
install_cmd = 'env -0 > {record}'
"""
MKL_FILES = """fftw3xc_gnu fftw3xc_gnu_pic fftw3xc_intel fftw3xc_intel_pic
    mkl_cdft_core mkl_core mkl_sequential mkl_gnu_thread mkl_intel_thread
    fftw3x_cdft_{0} fftw3x_cdft_{0}_pic mkl_blacs_openmpi_{0} mkl_blacs_intelmpi_{0} mkl_intel_{0} mkl_gf_{0}"""
MADE_UP = {"intel-compilers": "2025.2.0", "impi": "2021.16.1", "imkl": "2025.2.0"}
MADE_UP |= {
    "llvm-compilers": "20.1.8",
    "LLVM": "20.1.8",
    "rocm-compilers": "19.0.0",
    "FFTW": "3.3.10",
    "FFTW.MPI": "3.3.10",
    "nvidia-compilers": "25.3",
}
BEFORE_ONEAPI = "2020.4"
ONLY_BEFORE_ONEAPI = ("iccifort", "impich", "impmkl", "ipsmpi", "intel-para")  # in EasyBuild


def public_recipe(name, version):
    return next(default_collection().glob(f"?/{name}/{name}-{version}.eb"), None)


def packages_of(name, version):
    """By name, the versions of all that a toolchain loads. One that has no public recipe is made up."""
    if file := public_recipe(name, version):
        direct = {each.name: each.version + each.versionsuffix for each in read_recipe(file).dependencies}
        direct |= {"nvidia-compilers": "22.7"} if name == "nvompi" else {}  # EasyBuild refuses it without
        below = [packages_of(*each) for each in direct.items() if each[0] in COMPILERS - {"GCCcore"}]
        return {package: number for more in (*below, direct, {name: version}) for package, number in more.items()}
    toolset = NATIVE[name]
    names = [
        each for each in (*toolset.compiler.packages, *toolset.library_packages) if each not in ("iccifort", "NVHPC")
    ]
    packages = {package: MADE_UP.get(package, "14.3.0") for package in names}
    if version == BEFORE_ONEAPI:
        packages = {each: own for each, own in packages.items() if each not in ("intel-compilers", "imkl-FFTW")}
        packages |= dict.fromkeys({"icc", "ifort", "iccifort", *packages.keys() & {"imkl"}}, BEFORE_ONEAPI)
    return packages | {name: version}


def empty_install(prefix, name, version, loads=()):
    root, number = prefix / "software" / name / version, version.partition("-")[0]
    variables = {f"EBROOT{variable_suffix(name)}": root, f"EBVERSION{variable_suffix(name)}": number}
    libraries = [f"lib{each}.a" for kind in ("lp64", "ilp64") for each in MKL_FILES.format(kind).split()]
    files = ["include/a.h", "lib/libmpi.so", "lib/libmpi.a", "lib/libmpich.so"] + ["include/flexiblas/a.h"] * (
        name == "FlexiBLAS"
    )
    if name == "imkl":
        home = "mkl" if version == BEFORE_ONEAPI else f"mkl/{number}"
        variables["MKLROOT"] = root / home
        files = [f"{home}/{file}" for file in ("include/fftw/a.h", *(f"lib/intel64/{each}" for each in libraries))]
    elif name == "imkl-FFTW":
        files = [f"lib/{each}" for each in libraries if "fftw" in each]
    elif name in ("impi", "intel-compilers"):
        files = ["inner/a"]
    for file in files:
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).touch()
    lines = [f'load("{each}")' for each in loads] + [f'setenv("{key}", "{value}")' for key, value in variables.items()]
    module = prefix / "modules/all" / name / f"{version}.lua"
    if loads or not module.exists():
        module.parent.mkdir(parents=True, exist_ok=True)
        module.write_text("\n".join(lines) + "\n")
    return Loaded(name, number, root, f"{name}/{version}"), {key: str(value) for key, value in variables.items()}


def exported(env):
    return {name: value for name, value in env.items() if f"EBVAR{name}" in env}


def by_stoker(recipe, installs, optarch):
    def look(action):
        return sorted(action.root.glob(action.pattern)) if isinstance(action, Find) and action.root else None

    env = {name: value for _, variables in installs for name, value in variables.items()}
    loaded = [package for package, _ in installs]
    return exported(DryBuild(read_recipe(recipe), answer=look, env=env, also_loaded=loaded, optarch=optarch).run().env)


def differences(theirs, ours):
    """docs/toolchains.md gives the reasons for those that are let through."""
    for name in sorted(theirs.keys() | ours.keys()):
        expected, found = theirs.get(name, "").replace(" Mfpapprox", " -Mfpapprox"), ours.get(name, "")
        expected = expected.removeprefix("tp=x64 ")
        if name.startswith("F") and "flang" in ours.get("FC_SEQ", ours["FC"]):
            expected = re.sub(r" -f(no-unsafe-math-optimizations|(no-)?vectorize)", "", expected)
        if name in ("CPPFLAGS", "LDFLAGS"):
            searched_anyway = r"-I\S+/(GCC|GCCcore|\w+-compilers)/|/(CUDA|numactl|binutils|UCX|UCX-CUDA)/"
            same = all(flag in found.split() or re.search(searched_anyway, flag) for flag in expected.split())
        elif name.endswith("FLAGS") and "clang" in ours.get("CC_SEQ", ours["CC"]):
            same = sorted(expected.split()) == sorted(found.split())  # EasyBuild's order changes from run to run
        else:
            same = expected == found or (name.endswith("_DIR") and name in theirs and not expected)
        if not same:
            yield f"{name}: {expected!r} in EasyBuild, {found!r} here"


def compare(prefix, cases, optarch=""):
    recipes, installs = [], []
    (prefix / "nothing.sh").touch()
    for number, (name, version, options) in enumerate(cases):
        packages = {each: own for each, own in packages_of(name, version).items() if each != name}
        installs.append([empty_install(prefix, *each) for each in packages.items()])
        installs[-1].append(empty_install(prefix, name, version, [f"{each}/{own}" for each, own in packages.items()]))
        recipes.append(prefix / f"case{number}.eb")
        record = prefix / f"case{number}.env"
        recipes[-1].write_text(RECIPE.format(number=number, name=name, version=version, options=options, record=record))
    command = ["eb", f"--prefix={prefix}", "--allow-use-as-root-and-accept-consequences", "--stop=install"]
    command += ["--disable-rpath", "--keep-going", f"--robot-paths={default_collection()}", "--disable-robot"]
    subprocess.run(
        [*command, *[f"--optarch={optarch}"] * bool(optarch), *recipes], env=os.environ | {"HOME": str(prefix)}
    )
    found = []
    for case, recipe, packages in zip(cases, recipes, installs, strict=True):
        if not (record := recipe.with_suffix(".env")).exists():
            found.append(f"{case}: EasyBuild failed")
            continue
        theirs = exported(dict(line.split("=", 1) for line in record.read_text().split("\0") if line))
        found += [f"{case} {line}" for line in differences(theirs, by_stoker(recipe, packages, optarch))]
    assert not found, "\n".join(found).replace(f"{prefix}/software", "")


def test_each_version_that_public_recipes_use(tmp_path):
    named = re.compile(r"(?m)^toolchain = \{'name': '([\w-]+)', 'version': '([\w.-]+)'\}")
    used = {pair for file in default_collection().glob("?/*/*.eb") for pair in named.findall(file.read_text())}
    cases = [(name, version, {}) for name, version in sorted(used) if name != "system" and public_recipe(name, version)]
    assert len(cases) > 50
    compare(tmp_path, cases)


def test_the_toolchains_that_no_public_recipe_defines(tmp_path):
    names = [name for name in NATIVE if name != "system" and not public_recipe(name, "*")]
    options = {"openmp": True, "usempi": True}
    named = [(name, BEFORE_ONEAPI if name in ONLY_BEFORE_ONEAPI else "2025.10") for name in names]
    named.append(("intel", BEFORE_ONEAPI))
    compare(tmp_path, [(name, version, options if NATIVE[name].mpi else {}) for name, version in named])


SAMPLES = [("foss", "2025b"), ("intel", "2022a"), ("intel", "2025b"), ("gomkl", "2023a"), ("lfoss", "2025b")]
SAMPLES += [("rompi", "2025a"), ("NVHPC", "25.3")]


def test_every_option(tmp_path):
    cases = []
    for name, version in SAMPLES:
        compiler = NATIVE[name].compiler
        switches = [*compiler.flags, *compiler.fortran_flags, *compiler.c_flags, "openmp", "usempi", "vectorize"]
        texts = {option: f"-D{option}" for option in known_options(name) if option.startswith("extra_")}
        if compiler.family in ("LLVM", "ROCm"):
            switches = [each for each in switches if each not in ("ieee", "i8", "r8")]  # EasyBuild crashes on them
        sets = [dict.fromkeys(switches, False)]
        sets += [{"packed-linker-options": True, "cciscxx": True, "optarch": "-mfoo", "strict": True, "noopt": True}]
        sets += [{"precise": True, "lowopt": True, "optarch": False}, {"loose": True, "opt": True}, {"veryloose": True}]
        sets += [{option: version < "2024"} for option in compiler.choices]
        sets += [dict.fromkeys(switches, True) | texts | {"cstd": "c99"}]  # last, as EasyBuild remembers an i8
        cases += [(name, version, options) for options in sets]
    compare(tmp_path, cases)


@pytest.mark.parametrize("optarch", ["GENERIC", "GCC:-mgcc;Intel:-xintel;LLVM:-mllvm;NVHPC:-tp=nv;ROCm:-mrocm"])
def test_optarch(tmp_path, optarch):
    compare(tmp_path, [(name, version, {}) for name, version in SAMPLES], optarch)
