"""One program through each family's real parts, which stand in from the host. A family that is missing is skipped."""

import os
import shutil
import subprocess
import sys

import pytest

from stoker.recipe.collection.index import default_collection

pytestmark = pytest.mark.slow

PROGRAM = """#include <stdio.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif
double ddot_(int *, double *, int *, double *, int *);
int main(void) {
    int ranks = 1, size = 2, step = 1;
    double vector[] = {3, 4}, product = 25;
#ifdef WITH_MPI
    MPI_Init(NULL, NULL);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Finalize();
#endif
#ifdef WITH_BLAS
    product = ddot_(&size, vector, &step, vector, &step);
#endif
    printf("%d ranks, %g, %s\\n", ranks, product, __VERSION__);
}
"""
RECIPE = """easyblock = 'Binary'
name = 'product'
version = '1'
homepage = 'https://example.org'
description = 'A product of vectors'
toolchain = {{'name': {name!r}, 'version': {version!r}}}
toolchainopts = {options!r}
sources = ['product.c']
install_cmd = 'mkdir %(installdir)s/bin && $CC $CFLAGS $CPPFLAGS {flags} -o %(installdir)s/bin/product'
sanity_check_paths = {{'files': ['bin/product'], 'dirs': []}}
sanity_check_commands = [{check!r}]
"""


def build(folder, toolchain, hosts, flags, check, **options):
    name, version = toolchain.split("/")
    (folder / "product.c").write_text(PROGRAM)
    text = RECIPE.format(name=name, version=version, options={"optarch": False, **options}, flags=flags, check=check)
    (folder / "product-1.eb").write_text(text)
    command = [sys.executable, "-m", "stoker", "build", "product-1.eb", "--offline", "--prefix", folder / "prefix"]
    command += ["--recipes", default_collection(), "--sources", folder, "--use-host", hosts]
    subprocess.run(command, cwd=folder, check=True)
    (program,) = folder.glob("prefix/software/product/*/bin/product")
    assert "(RPATH)" in subprocess.check_output(["readelf", "-d", program], text=True)
    assert "not found" not in subprocess.check_output(["ldd", program], text=True, env={"PATH": os.defpath})
    return program


@pytest.mark.skipif(not shutil.which("clang"), reason="needs clang on PATH")
def test_clang(tmp_path):
    has_flang = shutil.which("flang") or shutil.which("flang-new")
    fortran = "&& echo end > a.f90 && $FC $FFLAGS a.f90 -o a && ./a && $CC product.c" if has_flang else ""
    build(tmp_path, "llvm-compilers/20.1.8", "llvm-compilers", f"product.c {fortran}", "product | grep Clang")


@pytest.mark.skipif(not shutil.which("mpichversion"), reason="needs MPICH on PATH")
def test_mpich(tmp_path):
    check = "mpirun -n 2 product | grep '2 ranks'"
    build(tmp_path, "gmpich/2025b", "GCC,MPICH", "-DWITH_MPI product.c", check, usempi=True)


@pytest.mark.skipif(
    not all((shutil.which("icx"), shutil.which("mpiicc"), os.environ.get("MKLROOT"))),
    reason="needs icx and Intel MPI on PATH, and MKLROOT",
)
def test_icx_with_intel_mpi_and_mkl(tmp_path):
    flags = "-DWITH_MPI -DWITH_BLAS product.c $LDFLAGS $LIBBLAS"
    check = "mpirun -n 2 product | grep '2 ranks, 25, Intel'"
    build(tmp_path, "intel/2025b", "intel-compilers,impi,imkl", flags, check, usempi=True)
