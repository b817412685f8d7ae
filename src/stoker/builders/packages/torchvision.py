"""torchvision, whose setup.py reads its choices from the environment."""

from stoker.builders import Actions, PythonPackage, SetEnv, quoted
from stoker.builders.pytorch.options import cuda_architectures

_ON_A_GPU = """\
import torch, torchvision
if torch.cuda.device_count():
    print(torchvision.ops.nms(torch.ones(1, 4, device="cuda"), torch.ones(1, device="cuda"), 0.5))"""


class Torchvision(PythonPackage):
    def prepare(self) -> Actions:
        yield from super().prepare()
        # CIRCLECI turns off the tests that download models.
        values: dict[str, str | None] = {"BUILD_VERSION": self.version, "CIRCLECI": "true"}
        if torch := self.dependency("PyTorch"):
            values["PYTORCH_VERSION"] = torch.version
        if self.dependency("CUDA"):  # also where the build sees no GPU
            values |= {"FORCE_CUDA": "1", "TORCH_CUDA_ARCH_LIST": cuda_architectures(self)}
        if jpeg := self.dependency("libjpeg-turbo"):
            values["TORCHVISION_INCLUDE"] = str(jpeg.root / "include")
        yield SetEnv(values)

    def sanity_commands(self) -> list[str]:
        return [f"python -c {quoted(_ON_A_GPU)}"] if self.dependency("CUDA") else []
