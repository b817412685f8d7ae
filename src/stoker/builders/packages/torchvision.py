"""torchvision, whose setup.py reads its choices from the environment."""

from stoker.builders import Actions, PythonPackage, SetEnv, quoted
from stoker.builders.pytorch.options import cuda_architectures

_ON_A_GPU = """\
import torch, torchvision
if torch.cuda.device_count():
    print(torchvision.ops.nms(torch.ones(1, 4, device="cuda"), torch.ones(1, device="cuda"), 0.5))"""
_WITH_JPEG = "import torch, torchvision; torchvision.io.encode_jpeg(torch.zeros(1, 1, 1, dtype=torch.uint8))"


class Torchvision(PythonPackage):
    def prepare(self) -> Actions:
        yield from super().prepare()
        # CIRCLECI turns off the tests that download models.
        values: dict[str, str | None] = {"BUILD_VERSION": self.version, "CIRCLECI": "true"}
        if torch := self.dependency("PyTorch"):
            values["PYTORCH_VERSION"] = torch.version
        if self.dependency("CUDA"):  # also where the build sees no GPU
            values |= {"FORCE_CUDA": "1", "TORCH_CUDA_ARCH_LIST": cuda_architectures(self)}
        if codecs := list(filter(None, map(self.dependency, ("libjpeg-turbo", "libwebp")))):
            values["TORCHVISION_INCLUDE"] = ":".join(str(codec.root / "include") for codec in codecs)
        yield SetEnv(values)

    def sanity_commands(self) -> list[str]:
        """setup.py leaves out in silence what it doesn't find."""
        scripts = {"CUDA": _ON_A_GPU, "libjpeg-turbo": _WITH_JPEG}
        return [f"python -c {quoted(script)}" for name, script in scripts.items() if self.dependency(name)]
