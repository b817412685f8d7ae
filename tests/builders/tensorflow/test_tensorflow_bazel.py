"""The TensorFlow builder, driving real Bazel over a miniature project."""

import json
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.builders.packages.nvidia import NEEDS_CUDA, add_cuda, add_cudnn
from tests.builders.python.python_projects import extension, needs_pip, with_module
from tests.builders.tensorflow.miniature_tensorflow import STACK, add_stack, add_tensorflow, third_party_archive
from tests.helpers import Site

BAZEL = shutil.which("bazel")
pytestmark = [pytest.mark.slow, needs_pip, pytest.mark.skipif(BAZEL is None, reason="needs Bazel 7")]

POLICY = """
version = 1
[[accept]]
test = "//tensorflow/core:broken"
reason = "known to be wrong"
expires = 2999-01-01
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    version = subprocess.run([BAZEL, "--version"], capture_output=True, text=True, check=True).stdout.split()[1]
    site.bazel = add_stack(site, BAZEL, version.strip("-"))
    return site


@pytest.fixture
def server(tmp_path):
    (tmp_path / "eigen.tar").write_bytes(third_party_archive())
    (tmp_path / "data").write_text("42")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as running:
        threading.Thread(target=running.serve_forever).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def training_script(site, server):
    (site.recipes / "train.py").write_text(
        "import tensorflow, urllib.request\n"
        f"print('trained:', tensorflow.compute() == int(urllib.request.urlopen('{server}/data').read()))\n"
    )
    return "train.py"


def runs(site, version):
    return sorted((site.root / f"runs-{version}").read_text().split())


def answers(site, version):
    code = "import json, tensorflow; print(json.dumps(tensorflow.answers))"
    return json.loads(with_module(site, f"TensorFlow/{version}", "python", "-c", code))


def test_from_the_downloads_to_the_test_script(site, server):
    before = [extension(site, "wrapt")]
    script = training_script(site, server)
    recipe = add_tensorflow(site, site.bazel, "2.18.1", url=f"{server}/eigen.tar", before=before, test_script=script)
    online = ["--no-offline"]

    failed = site.build(recipe, *online, status=1)
    assert "failed: //tensorflow/core:broken" in failed.output
    assert runs(site, "2.18.1") == ["broken"] * 4 + ["flaky"] * 3 + ["good"] * 2
    assert not site.module_file("TensorFlow", "2.18.1").exists()

    # The archive was kept, so only the test script needs the network now.
    (site.root / "policy.toml").write_text(POLICY)
    (site.root / "runs-2.18.1").unlink()
    passed = site.build(recipe, "--no-offline", "--resume", "--test-policy", site.root / "policy.toml")
    assert "accepted test failure //tensorflow/core:broken: known to be wrong" in passed.output
    assert "trained: True" in site.log("TensorFlow", "2.18.1")
    assert answers(site, "2.18.1").items() >= {"TF_SYSTEM_LIBS": "nsync,zlib,wrapt", "TF_ENABLE_XLA": "1"}.items()

    code = "import tensorflow; print(tensorflow.compute(), tensorflow.GENERATED)"
    assert with_module(site, "TensorFlow/2.18.1", "env", "-u", "LD_LIBRARY_PATH", "python", "-c", code) == "42 40"
    verdicts = subprocess.run(
        [*site.command("tests")[:4], "verdicts", "--history", site.prefix / "history.db", "--json"], capture_output=True
    )
    judged = {entry["id"]: entry["verdict"] for entry in json.loads(verdicts.stdout)["verdicts"]}
    assert judged["//tensorflow/core:flaky"] == "flaky"
    shutil.rmtree(site.sources / "t")


def test_an_older_release_with_cuda_at_a_site_without_network(site, server):
    add_cuda(site)
    add_cudnn(site)
    targets = ["//tensorflow/core:flaky", "//tensorflow/core:kernel_gpu"]
    options = {"url": f"{server}/eigen.tar", "test_script": training_script(site, server), "test_targets": targets}
    recipe = add_tensorflow(site, site.bazel, "2.13.0", stack=[*STACK, *NEEDS_CUDA], **options)
    cuda = ["--accept-eula-for", "CUDA,cuDNN", "--cuda-compute-capabilities", "8.0,9.0"]

    failed = site.build(recipe, *cuda, status=1)
    assert f"Bazel could not download {server}/eigen.tar" in failed.output
    assert "put the archives in t/TensorFlow/bazel/" in failed.output

    (site.sources / "t/TensorFlow/bazel").mkdir(parents=True)
    (site.sources / "t/TensorFlow/bazel/eigen.tar").write_bytes(third_party_archive())
    passed = site.build(recipe, *cuda, "--resume")
    assert runs(site, "2.13.0") == ["flaky"] * 3 + ["kernel_gpu"]
    assert "flaky test failure //tensorflow/core:flaky" in passed.output
    assert "train.py did not run to its end" in passed.output
    expected = {"TF_CUDA_COMPUTE_CAPABILITIES": "8.0,9.0", "TF_CUBLAS_VERSION": "12.6.4", "TF_CUDNN_VERSION": "9.5.0"}
    assert answers(site, "2.13.0").items() >= expected.items()
    shutil.rmtree(site.sources / "t")


def test_a_misspelt_test_target_is_found_before_compiling(site):
    recipe = add_tensorflow(site, site.bazel, "2.15.1", test_targets=["//tensorflow/core:goood"])
    (site.sources / "t/TensorFlow/bazel").mkdir(parents=True)
    (site.sources / "t/TensorFlow/bazel/eigen.tar").write_bytes(third_party_archive())

    assert "no such target '//tensorflow/core:goood'" in site.build(recipe, status=1).output
    assert "compiling TensorFlow" not in site.log("TensorFlow", "2.15.1")
    shutil.rmtree(site.sources / "t")
