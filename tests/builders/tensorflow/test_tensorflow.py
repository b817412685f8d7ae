"""What the TensorFlow and Bazel builders would run, what the plan says, and the checks before compiling."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from stoker.actions import CORES, MEMORY_MB, Completed, Note, Probe, Read, Run, SetEnv, Write
from stoker.builders.context import Loaded
from stoker.errors import StokerError
from tests.builders.dry import DryBuild, recipe_of, trace
from tests.builders.packages.nvidia import NEEDS_CUDA, add_cuda, add_cudnn
from tests.builders.python.python_projects import extension, needs_pip, project
from tests.builders.tensorflow.miniature_tensorflow import MAKE_ZLIB, STACK, add_stack, add_tensorflow
from tests.helpers import Site

needs_compilers = pytest.mark.skipif(shutil.which("g++") is None, reason="needs g++")
TESTS = {"test_targets": ["//a/...", "-//a:b"], "test_tag_filters_cpu": "-gpu", "test_tag_filters_gpu": "gpu"}
WITH_CUDA = [("CUDA", "12.6.0"), ("cuDNN", "9.5.0.50"), ("NCCL", "2.22.3")]


def tensorflow(version="2.18.1", needs=(), bazel="6.5.0", given=None, **parameters):
    dependencies = [("Python", "3.12.3"), ("Bazel", bazel), *needs]
    recipe = recipe_of("EB_TensorFlow", name="TensorFlow", version=version, dependencies=dependencies, **parameters)
    return DryBuild(recipe, **{"cuda_compute_capabilities": ("8.0", "9.0"), **(given or {})}).run()


def configured(done):
    return {name: value for action in done.actions(SetEnv, "configure") for name, value in action.values.items()}


def bazel_tests(done):
    return [run.command for run in done.runs() if run.tests]


def test_only_what_the_recipe_names_is_a_system_library_and_on_the_search_path():
    indirect = [Loaded(name, "1", Path("/", name), name) for name in ("protobuf", "OpenSSL")]
    done = tensorflow(needs=[("cURL", "8"), ("LMDB", "1"), ("wrapt", "1")], given={"also_loaded": indirect})

    assert configured(done)["TF_SYSTEM_LIBS"] == "curl,boringssl,functools32_archive,wrapt"
    for file in done.actions(Write, "configure"):
        assert "CPATH=/cURL/include:/OpenSSL/include" in file.text
        assert "protobuf" not in file.text


def test_a_system_library_that_the_source_does_not_know_is_left_out():
    def answer(action):
        return 'VALID_LIBS = [\n "zlib",\n]' if isinstance(action, Read) and "syslibs" in action.path.name else None

    done = tensorflow(needs=[("zlib", "1"), ("nsync", "1")], path_filter=["lib64"], given={"answer": answer})
    assert configured(done)["TF_SYSTEM_LIBS"] == "zlib"
    assert "--action_env=LIBRARY_PATH=/zlib/lib\n" in done.actions(Write, "configure")[-1].text


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        ("2.7.1", {"TF_CUDA_COMPUTE_CAPABILITIES": "8.0,9.0", "TF_CUDA_VERSION": "12.6", "NCCL_INSTALL_PATH": "/NCCL"}),
        ("2.18.1", {"HERMETIC_CUDA_COMPUTE_CAPABILITIES": "sm_80,sm_90", "LOCAL_CUDNN_PATH": "/cuDNN"}),
    ],
)
def test_each_release_is_shown_cuda_in_its_own_way(version, expected):
    assert configured(tensorflow(version, WITH_CUDA)).items() >= {"TF_NEED_CUDA": "1", **expected}.items()


def test_cuda_without_cudnn_is_refused():
    with pytest.raises(StokerError, match="needs cuDNN"):
        tensorflow(needs=WITH_CUDA[:1])


@pytest.mark.parametrize(
    ("version", "bazel", "present", "absent"),
    [
        ("2.7.1", "3.7.2", ["--distinct_host", "--config=noaws", ":build_pip_package"], ["--local_startup"]),
        ("2.18.1", "6.5.0", [f"--local_ram_resources={MEMORY_MB}", ":wheel"], ["--distinct_host", "noaws"]),
        ("2.19.0", "7.4.1", [f"--local_resources=memory={MEMORY_MB}"], ["--local_ram_resources"]),
    ],
)
def test_bazel_gets_a_share_and_the_options_that_it_knows(version, bazel, present, absent):
    command = tensorflow(version, bazel=bazel).commands("build")[0]
    assert [text for text in [f"--jobs={CORES}", *present] if text not in command] == []
    assert [text for text in absent if text in command] == []


@pytest.mark.parametrize(
    ("env", "limit", "gpus"), [({}, None, 4), ({}, 3, 3), ({"CUDA_VISIBLE_DEVICES": "0,1"}, None, 2)]
)
def test_gpu_tests_run_one_to_a_gpu(env, limit, gpus):
    def answer(action):
        return "GPU 0: a\n  MIG 1g\n" * 4 if isinstance(action, Probe) and "nvidia-smi" in action.command else None

    options = {"test_max_parallel": limit, "testopts": "--cpu", "testopts_gpu": "--gpu", **TESTS}
    cpu, gpu = bazel_tests(tensorflow(needs=WITH_CUDA, given={"answer": answer, "env": env}, **options))
    assert f"--local_test_jobs={limit or CORES} " in cpu
    assert cpu.endswith("--build_tag_filters=-gpu --test_env=CUDA_VISIBLE_DEVICES=-1 --cpu -- //a/... -//a:b")
    assert f"--local_test_jobs={gpus} " in gpu
    assert gpu.endswith(f"TF_GPU_COUNT={gpus} --test_env=TF_TESTS_PER_GPU=1 --gpu -- //a/... -//a:b")


def test_without_a_gpu_its_tests_are_left_out_with_a_warning():
    done = tensorflow(needs=WITH_CUDA, given={"env": {"CUDA_VISIBLE_DEVICES": ""}}, **TESTS)
    assert len(bazel_tests(done)) == 1
    assert any(note.warning and "GPU tests are not run" in note.text for note in done.actions(Note))


def test_skipped_tests_are_not_even_fetched():
    assert not any("//a" in command for command in tensorflow(given={"skip_tests": True}, **TESTS).commands())


@pytest.mark.parametrize(
    ("choices", "online"),
    [
        ({}, [":wheel", "train.py"]),
        ({"offline": True}, []),
        ({"offline": True, "allow_network": ("TensorFlow:configure",)}, [":wheel"]),
    ],
)
def test_which_commands_get_the_network(choices, online):
    commands = [run.command for run in tensorflow(test_script="train.py", given=choices).runs() if run.network]
    assert len(commands) == len(online)
    assert all(map(str.endswith, commands, online))


@pytest.mark.parametrize(("offline", "output"), [(False, "urlopen error"), (True, "Illegal instruction")])
def test_a_failing_test_script_fails_the_build_unless_it_only_lacked_the_network(offline, output):
    def answer(action):
        return Completed(1, output) if isinstance(action, Run) and action.command.endswith("train.py") else None

    with pytest.raises(StokerError, match=f"the test_script train.py exited with 1: {output}"):
        tensorflow(test_script="train.py", given={"answer": answer, "offline": offline})


def test_bazel_is_bootstrapped_with_the_stacks_java():
    done = trace("EB_Bazel", version="7.4.1", runtest=True, testopts="-- //examples/...")
    (build,) = done.runs("build")
    assert build.env["EXTRA_BAZEL_ARGS"] == f"--jobs={CORES} --tool_java_runtime_version=local_jdk"
    assert bazel_tests(done)[0].endswith("--sandbox_add_mount_pair=/scratch -- //examples/...")
    assert configured(done)["BAZEL_LINKLIBS"] == "-l%:libstdc++.a"

    offline = trace("EB_Bazel", version="6.5.0", runtest=True, static=False, given={"offline": True})
    assert not bazel_tests(offline)
    assert "BAZEL_LINKLIBS" not in configured(offline)


@pytest.mark.parametrize(
    ("version", "patches", "offline", "online"),
    [
        ("7.7.0", ["a.patch"], False, True),
        ("7.7.0", ["a.patch"], True, False),
        ("7.7.0", [], False, False),
        ("6.5.0", ["a.patch"], False, False),
    ],
)
def test_a_patched_bazel_7_may_fetch_modules(version, patches, offline, online):
    done = trace("EB_Bazel", version=version, patches=patches, given={"offline": offline})
    assert [run.network for run in done.runs("build")] == [online]
    assert ("compile.sh" in done.build.context.spec.support.network) == online


def test_bazels_archive_has_no_top_folder(tmp_path):
    site = Site(tmp_path)
    script = zipfile.ZipInfo("compile.sh")
    script.external_attr = 0o100755 << 16
    with zipfile.ZipFile(site.sources / "dist.zip", "w") as archive:
        archive.writestr(script, "#!/bin/sh\ninstall -D src/main output/bazel && echo $EXTRA_BAZEL_ARGS\n")
        archive.writestr("src/main", "#!/bin/sh\nexit 1\n")
    (site.recipes / "fix.patch").write_text(
        "--- a/src/main\n+++ b/src/main\n@@ -1,2 +1,2 @@\n #!/bin/sh\n-exit 1\n+exit 0\n"
    )

    site.build(
        site.recipe("Bazel", version="6.5.0", easyblock=None, sources=["dist.zip"], patches=["fix.patch"]), "-j", 2
    )
    assert "\n--jobs=2 --host_javabase" in site.log("Bazel", "6.5.0")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    site.bazel = add_stack(site)
    return site


def test_the_plan_tells_of_the_network_before_anything_is_built(site):
    recipe = add_tensorflow(site, site.bazel, "2.18.1", test_script="train.py")

    done = site.stoker("plan", recipe, "--json")
    assert json.loads(done.stdout)["steps"][-1]["network"] == ["bazel build --nobuild", "test_script"]
    assert "--allow-network" not in done.output
    assert "downloads third-party archives and Python packages" in site.build(recipe, status=2).output
    assert not (site.prefix / "software").exists()


def early_failure(site, recipe, *options):
    output = site.build(recipe, "--no-offline", *options, status=1).output
    assert "$ ./configure" not in site.log("TensorFlow", "2.18.1")
    return " ".join(output.split())


@needs_pip
@needs_compilers
def test_a_numpy_that_shadows_the_declared_one(site):
    files = project("stowaway", **{"src/numpy.py": "__version__ = '2.0'; __path__ = [__file__]"})
    recipe = add_tensorflow(site, site.bazel, "2.18.1", before=[extension(site, "stowaway", files)])

    output = early_failure(site, recipe)
    assert f"numpy 2.0 in {site.installed('TensorFlow', '2.18.1')}" in output
    assert "but SciPy-bundle/1.0 declares numpy 1.0" in output


@needs_pip
@needs_compilers
def test_no_numpy_at_all(site):
    recipe = add_tensorflow(site, site.bazel, "2.18.1", stack=STACK[:1])
    assert "numpy does not import: ModuleNotFoundError" in early_failure(site, recipe)


@needs_pip
@needs_compilers
def test_system_libraries_that_are_missing_or_come_from_elsewhere(site):
    site.script("zlib", *MAKE_ZLIB, "rm lib/libz.so.9 include/zlib.h", version="2.0")
    site.script("nsync", "mkdir include lib", "touch include/zlib.h", *MAKE_ZLIB[2:], version="2.0")
    recipe = add_tensorflow(site, site.bazel, "2.18.1", stack=[*STACK[:2], ("zlib", "2.0"), ("nsync", "2.0")])

    output = early_failure(site, recipe)
    assert "nsync: the header nsync.h is not found; nsync: the library -lnsync_cpp is not found" in output
    assert f"zlib: the header zlib.h is taken from {site.installed('nsync', '2.0')}/include/zlib.h" in output
    assert f"zlib: the library -lz is taken from {site.installed('nsync', '2.0')}/lib" in output


@needs_pip
@needs_compilers
def test_a_gpu_that_this_cuda_has_dropped(site):
    add_cuda(site)
    add_cudnn(site)
    recipe = add_tensorflow(site, site.bazel, "2.18.1", stack=[*STACK, *NEEDS_CUDA])

    output = early_failure(site, recipe, "--accept-eula-for", "CUDA,cuDNN", "--cuda-compute-capabilities", "3.5")
    assert "CUDA 12.6.0 can't compile for 3.5 with this gcc: Unsupported gpu architecture" in output
