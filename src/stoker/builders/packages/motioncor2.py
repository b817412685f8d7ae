"""MotionCor2, which comes compiled for several versions of CUDA."""

from stoker.builders import Actions, AddMode, Copy, PackedBinary, SanityPaths, Write, leading, only_match, quoted

_WRAPPER = """\
#!/bin/bash
# CUDA is loaded only here, so that this module can stand beside one that loads another version.
module unload CUDA
module add {module}
exec {program} "$@"
"""


class MotionCor2(PackedBinary):
    ignores = ["install_cmd", "install_cmds"]
    oldest = "1.4"

    def install_files(self) -> Actions:
        if not (cuda := self.dependency("CUDA") or self.dependency("CUDAcore")):
            raise self.error("MotionCor2 needs CUDA among its build dependencies", "builddependencies")
        target = self.install_dir / f"bin/MotionCor2_{self.version}_Cuda{leading(cuda.version, 2).replace('.', '')}"
        yield Copy((yield from only_match(f"**/{target.name}*", self.build_dir, "file")), target)
        yield AddMode(target, 0o555)
        wrapper = _WRAPPER.format(module=quoted(cuda.module), program=target)
        yield Write(target.with_name("motioncor2"), wrapper, executable=True)

    def sanity_paths(self) -> SanityPaths:
        return [f"bin/MotionCor2_{self.version}_Cuda*", "bin/motioncor2"], []
