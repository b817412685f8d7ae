"""Two failures of TensorFlow builds, in miniature, as real builds. In both the log alone points elsewhere."""

import shutil
import sys

import pytest

pytestmark = pytest.mark.skipif(not all(map(shutil.which, ("g++", "nm", "ldd"))), reason="needs g++ and binutils")

SITE_PACKAGES = "lib/python/site-packages"
BFLOAT16 = """#include <numpy/ufuncobject.h>
template <typename T> void Compare(char **args, long *dimensions) {}
bool Initialize() {
    auto register_ufunc = [](const char *name, PyUFuncGenericFunction function) { return true; };
    return register_ufunc("equal", Compare<float>);
}
"""
ERROR_CODE = "namespace icu_{0} {{ struct ErrorCode {{ virtual ~ErrorCode(); }}; }}\nnamespace icu = icu_{0};\n"


def package(site, name, files, *commands, **parameters):
    """A recipe that runs the commands in its sources, with $DEST as its install folder."""
    script = "\n".join(["#!/bin/sh -ex", "DEST=$1", *commands, 'touch "$DEST/marker"\n'])
    return site.recipe(
        name,
        easyblock="Binary",
        files={**files, "install.sh": script},
        extract_sources=True,
        install_cmd="./install.sh %(installdir)s",
        sanity_check_paths={"files": ["marker"], "dirs": []},
        **parameters,
    )


def numpy_files(version, qualifier):
    header = f"typedef void (*PyUFuncGenericFunction)(char **args, {qualifier} long *dimensions);\n"
    return {
        "numpy/__init__.py": "def get_include(): return __path__[0] + '/include'\n",
        "numpy/include/numpy/ufuncobject.h": header,
        f"numpy-{version}.dist-info/METADATA": f"Name: numpy\nVersion: {version}\n",
    }


def test_an_undeclared_newer_python_package_changes_a_c_header(site):
    copy = f'mkdir -p "$DEST/{SITE_PACKAGES}" && cp -r numpy* "$DEST/{SITE_PACKAGES}"'
    paths = {"modextrapaths": {"PYTHONPATH": SITE_PACKAGES}}
    package(site, "numpy", numpy_files("1.18.3", ""), copy, version="1.18.3", **paths)
    package(
        site,
        "Python",
        {},
        f'mkdir -p "$DEST/bin" "$DEST/{SITE_PACKAGES}" && touch "$DEST/{SITE_PACKAGES}/README"',
        f'ln -s {sys.executable} "$DEST/bin/python"',
        **paths,
    )
    recipe = package(
        site,
        "flow",
        {"bfloat16.cc": BFLOAT16},
        # As Bazel does, copy the headers, so that the log does not show where they are from.
        "python -c 'import numpy, shutil; shutil.copytree(numpy.get_include(), \"external\")'",
        "g++ -Iexternal -c bfloat16.cc",
        dependencies=[("numpy", "1.18.3"), ("Python", "1.0")],
    )
    python = site.installed("Python") / SITE_PACKAGES
    site.build(recipe)
    for name, text in numpy_files("1.20.1", "const").items():  # as `pip install --upgrade numpy` does
        (python / name).parent.mkdir(parents=True, exist_ok=True)
        (python / name).write_text(text)

    output = site.build(recipe, "--rebuild", status=1).output

    assert "error: no match for call to" in output
    assert "likely dependency-version: the build used numpy 1.20.1, instead of the declared 1.18.3" in output
    assert f"PyUFuncGenericFunction, which is from {python}/numpy/include/numpy/ufuncobject.h" in output
    assert "It was installed into Python/1.0 by hand" in output


def icu_files(version):
    source = '#include "errorcode.h"\nicu::ErrorCode::~ErrorCode() {}\n'
    return {"errorcode.h": ERROR_CODE.format(version), "icu.cc": source}


def test_a_symbol_comes_from_the_wrong_library(site, shell, tmp_path):
    host = tmp_path / "usr/lib64"
    shell(f"mkdir -p {host}; g++ -shared -fPIC icu.cc -o {host}/libicuuc.so", icu_files(50), succeeds=True)
    install = 'mkdir "$DEST/lib" "$DEST/include" && cp errorcode.h "$DEST/include"'
    package(site, "ICU", icu_files(66), install, 'g++ -shared -fPIC icu.cc -o "$DEST/lib/libicuuc.so"', version="66.1")
    recipe = package(
        site,
        "flow",
        {"wrap.cc": "#include <errorcode.h>\nvoid *make() { return new icu::ErrorCode; }\n"},
        f"g++ -shared -fPIC wrap.cc -o _pywrap.so -Wl,--no-as-needed,-rpath,{host} {host}/libicuuc.so",
        f"{sys.executable} -c 'import _pywrap'",
        dependencies=[("ICU", "66.1")],
    )

    output = site.build(recipe, status=1).output

    assert "undefined symbol: _ZTVN6icu_669ErrorCodeE" in output
    assert f"host-library-leak: {host}/libicuuc.so was linked instead of ICU/66.1's library" in output
    assert "lacks vtable for icu_66::ErrorCode" in output
    assert f"{site.installed('ICU', '66.1')}/lib/libicuuc.so defines it" in output


def test_a_recipe_that_is_not_installed_provides_the_missing_header(site):
    site.recipe("solver", version="2.0", sanity_check_paths={"files": ["include/solver.h"], "dirs": []})
    output = site.build(package(site, "flow", {"a.c": "#include <solver.h>"}, "gcc -c a.c"), status=1).output
    assert "in the recipe: dependencies = [..., ('solver', '2.0')]" in output


def test_what_differs_from_the_build_that_worked(site):
    site.build(package(site, "flow", {}, "echo 'cmake version 3.25'"))
    output = site.build(package(site, "flow", {}, "echo 'cmake version 4.0'", "false"), "--rebuild", status=1).output
    assert "cmake: was 3.25, is 4.0" in output
    assert "PATH: " not in output


def test_a_recipe_of_the_system_toolchain_is_not_told_to_set_toolchain_options(site):
    files = {"a.c": "int count;\nint main(void) { return count; }\n", "b.c": "int count;\n"}
    output = site.build(package(site, "flow", files, "gcc -fno-common a.c b.c"), status=1).output
    assert "Compile with -fcommon" in output and "toolchainopts" not in output
    assert "so pass -fcommon in" in " ".join(output.split())
