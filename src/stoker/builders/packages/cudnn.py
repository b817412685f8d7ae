"""NVIDIA's library for neural networks, which comes compiled."""

from pathlib import Path

from stoker.builders import Tarball


class CuDNN(Tarball):
    eula = "cuDNN"

    def module_variables(self) -> dict[str, Path]:
        return dict.fromkeys(("CUDNN_HOME", "CUDNN_PATH"), self.install_dir)
