"""The parts of the builder of PyTorch."""
