"""A project with the shape of TensorFlow, and the stack that it stands on."""

import hashlib
import io
import tarfile
from pathlib import Path

from tests.builders.python.python_projects import NEEDS_PYTHON, add_python, extension, project

CONFIGURE = """#!/bin/sh
{
  for flag in $CC_OPT_FLAGS; do echo "build:opt --copt=$flag"; done
  echo "build --action_env=PYTHON_BIN_PATH=$PYTHON_BIN_PATH"
} > .tf_configure.bazelrc
env | grep -E '^(TF_|HERMETIC_)' > answers.txt
"""

BAZELRC = """
common --noenable_bzlmod
build --spawn_strategy=standalone
build:nogcp --define=no_gcp=true
build:cuda_wheel --define=cuda_wheel=true
try-import %workspace%/.tf_configure.bazelrc
"""

# Bazel's own rules load these, and would download them.
RULE_SETS = {
    "rules_cc/cc/defs.bzl": ("cc_binary", "cc_import", "cc_library", "cc_test", "cc_toolchain", "cc_toolchain_suite"),
    "rules_python/python/defs.bzl": ("py_binary", "py_library", "py_runtime", "py_test"),
}

WORKSPACE = """
load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
[local_repository(name = name, path = "rules/" + name) for name in ["rules_cc", "rules_python", "bazel_skylib"]]
http_archive(
    name = "eigen",
    urls = ["{url}"],
    sha256 = "{sha256}",
    build_file_content = 'cc_library(name = "eigen", hdrs = ["eigen.h"], visibility = ["//visibility:public"])',
)
"""

# Like many of TensorFlow's own rules, it runs a program that was just built, with no environment at all.
GENERATE = """
def _generate(ctx):
    ctx.actions.run(outputs = [ctx.outputs.out], executable = ctx.executable.tool, arguments = [ctx.outputs.out.path])

generate = rule(_generate, attrs = {"out": attr.output(), "tool": attr.label(executable = True, cfg = "exec")})
"""

GENERATOR = """
#include <stdio.h>
#include <zlib.h>
int main(int count, char **words) { return fprintf(fopen(words[1], "w"), "GENERATED = %d\\n", our_zlib()) < 0; }
"""

CORE = """
load(":generate.bzl", "generate")
package(default_visibility = ["//visibility:public"])
cc_binary(name = "libcore.so", srcs = ["core.c"], deps = ["@eigen"], linkopts = ["-lz"], linkshared = True)
cc_binary(name = "generator", srcs = ["generator.c"], linkopts = ["-lz"])
generate(name = "api", tool = ":generator", out = "api.py")
[sh_test(name = name, srcs = [name + ".sh"]) for name in ["good", "flaky", "broken", "excluded"]]
sh_test(name = "kernel_gpu", srcs = ["kernel_gpu.sh"], tags = ["gpu"])
"""

PIP_PACKAGE = """
FILES = ["make_wheel.py", "//:answers.txt", "//tensorflow/core:libcore.so", "//tensorflow/core:api.py"]
genrule(
    name = "wheel",
    srcs = FILES,
    outs = ["wheel_house/tensorflow-{version}-py3-none-any.whl"],
    cmd = "$$PYTHON_BIN_PATH $(SRCS) {version} $(@D)",
)
sh_binary(name = "build_pip_package", srcs = ["build_pip_package.sh"], data = FILES)
"""

BUILD_PIP_PACKAGE = """#!/bin/sh
core=bazel-bin/tensorflow/core
python tensorflow/tools/pip_package/make_wheel.py answers.txt $core/libcore.so $core/api.py {version} "$1"
"""

MAKE_WHEEL = '''
import os, sys, zipfile
import numpy

MODULE = """
import ctypes, pathlib, types
from tensorflow.api import GENERATED
here = pathlib.Path(__file__).parent
answers = dict(line.split("=", 1) for line in (here / "answers.txt").read_text().splitlines())
compute = ctypes.CDLL(str(here / "libcore.so")).compute
test = types.SimpleNamespace(is_built_with_cuda=lambda: answers["TF_NEED_CUDA"] == "1")
"""
*files, version, folder = sys.argv[1:]
os.makedirs(folder, exist_ok=True)
with zipfile.ZipFile(f"{folder}/tensorflow-{version}-py3-none-any.whl", "w") as wheel:
    for file in files:
        wheel.writestr(f"tensorflow/{os.path.basename(file)}", open(file, "rb").read())
    wheel.writestr("tensorflow/__init__.py", MODULE)
    wheel.writestr("tensorflow/python/util/tf_should_use.py", "")
    about = f"tensorflow-{version}.dist-info"
    wheel.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\\nName: tensorflow\\nVersion: {version}\\n")
    wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
    wheel.writestr(f"{about}/RECORD", "")
'''

MAKE_ZLIB = (
    "mkdir include lib",
    "echo 'int our_zlib(void);' > include/zlib.h",
    "echo 'int our_zlib(void) { return 40; }' | gcc -shared -fPIC -x c - -Wl,-soname,libz.so.9 -o lib/libz.so.9",
    "ln -s libz.so.9 lib/libz.so",
)
MAKE_NSYNC = (  # a library that is only static
    "mkdir include lib",
    "touch include/nsync.h",
    "echo 'int nsync;' | gcc -c -x c - -o nsync.o && ar rc lib/libnsync_cpp.a nsync.o",
)
STACK = [*NEEDS_PYTHON, ("SciPy-bundle", "1.0"), ("zlib", "1.0"), ("nsync", "1.0")]


def third_party_archive():
    data, header = io.BytesIO(), b"#define EIGEN 2\n"
    with tarfile.open(fileobj=data, mode="w") as tar:
        entry = tarfile.TarInfo("eigen.h")
        entry.size = len(header)
        tar.addfile(entry, io.BytesIO(header))
    return data.getvalue()


def sources(version, url, runs):
    """Each test leaves a line in the file `runs`."""
    tests = {
        "good": 'python -c "import numpy" && [ "$CUDA_VISIBLE_DEVICES" = -1 ]',
        "flaky": f'[ "$(grep -c flaky {runs})" -gt 1 ]',
        "broken": "echo wrong result; false",
        "excluded": "false",
        "kernel_gpu": '[ "$TF_GPU_COUNT" = 2 ] && [ -z "$CUDA_VISIBLE_DEVICES" ]',
    }
    files = {
        "configure": CONFIGURE,
        ".bazelrc": BAZELRC,
        ".bazelignore": "rules\n",
        "WORKSPACE": WORKSPACE.format(url=url, sha256=hashlib.sha256(third_party_archive()).hexdigest()),
        "BUILD": 'exports_files(["answers.txt"])\n',
        "third_party/systemlibs/syslibs_configure.bzl": 'VALID_LIBS = ["gast_archive", "nsync", "wrapt", "zlib"]',
        "tensorflow/core/BUILD": CORE,
        "tensorflow/core/generate.bzl": GENERATE,
        "tensorflow/core/generator.c": GENERATOR,
        "tensorflow/core/core.c": '#include <zlib.h>\n#include "eigen.h"\nint compute() {return our_zlib()+EIGEN;}\n',
        **{f"tensorflow/core/{name}.sh": f"#!/bin/sh\necho {name} >> {runs}\n{code}\n" for name, code in tests.items()},
        "tensorflow/tools/pip_package/BUILD": PIP_PACKAGE.format(version=version),
        "tensorflow/tools/pip_package/build_pip_package.sh": BUILD_PIP_PACKAGE.format(version=version),
        "tensorflow/tools/pip_package/make_wheel.py": MAKE_WHEEL,
        "rules/bazel_skylib/bzl_library.bzl": "def bzl_library(name, **_):\n    native.filegroup(name = name)\n",
    }
    for path, rules in RULE_SETS.items():
        files[f"rules/{path}"] = "".join(f"def {rule}(**given):\n    native.{rule}(**given)\n" for rule in rules)
        files[f"rules/{Path(path).parent}/BUILD"] = ""
    for name in ("rules_cc", "rules_python", "bazel_skylib"):
        files |= {f"rules/{name}/WORKSPACE": "", f"rules/{name}/BUILD": ""}
    return files


def add_stack(site, bazel="/bin/false", bazel_version="7.0"):
    """Returns the entry of `builddependencies` for the Bazel."""
    add_python(site)
    numpy = extension(
        site, "numpy", project("numpy", "__version__ = '1.0'; __path__ = [__file__]"), easyblock="PythonPackage"
    )
    site.recipe("SciPy-bundle", easyblock="PythonBundle", dependencies=NEEDS_PYTHON, exts_list=[numpy])
    site.script("zlib", *MAKE_ZLIB)
    site.script("nsync", *MAKE_NSYNC)
    command, conda = bazel, Path(bazel).resolve().parents[1]
    for unpacked in conda.glob("share/bazel/install/*/"):  # only conda's own copy of its helpers finds their libraries
        command = f"env JAVA_HOME={conda}/lib/jvm {bazel} --install_base={unpacked}"
    site.recipe(
        "Bazel",
        version=bazel_version,
        easyblock="Tarball",
        files={"README": "", "bin/bazel": f'#!/bin/sh\nexec {command} "$@"\n'},
        sanity_check_paths={"files": ["bin/bazel"], "dirs": []},
    )
    return "Bazel", bazel_version


def add_tensorflow(site, bazel, version, *, url=None, stack=STACK, before=(), **options):
    files = sources(version, url or (site.root / "eigen.tar").as_uri(), site.root / f"runs-{version}")
    options = {
        "checksums": [site.tarball("TensorFlow", files, version)],
        "test_tag_filters_cpu": "-gpu",
        "test_tag_filters_gpu": "gpu",
        "test_targets": ["//tensorflow/core/...", "-//tensorflow/core:excluded"],
        "with_xla": True,
        **options,
    }
    return site.recipe(
        "TensorFlow",
        version=version,
        easyblock="PythonBundle",
        builddependencies=[bazel],
        dependencies=stack,
        exts_list=[*before, ("TensorFlow", version, options)],
    )
