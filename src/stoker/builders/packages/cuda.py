"""The CUDA toolkit, from NVIDIA's self-extracting installer."""

import os
import re
import shlex
from pathlib import Path
from typing import Any

from stoker.builders import (
    HEADERS,
    Actions,
    Binary,
    Copy,
    Find,
    Link,
    Parameter,
    Part,
    Recipe,
    Remove,
    SanityPaths,
    Substitute,
    Write,
    as_list,
    at_least,
    exists,
)
from stoker.builders.cuda import toolkit_variables

_INSTALLER_LOG = "/tmp/cuda-installer.log"  # the installer crashes if an earlier one is in its way
_NVCC_FOR = """\
#!/bin/sh
case " $* " in *" -ccbin"*|*" --compiler-bindir"*)
    echo "${{0##*/}} chooses the host compiler; call nvcc to choose another" >&2
    exit 2 ;;
esac
exec nvcc -ccbin={compiler} "$@"
"""


class CUDA(Binary):
    ignores = ["extract_sources", "install_cmd", "install_cmds", "staged_install"]
    host_compilers = Parameter[list[str]]([])

    eula = "CUDA"
    oldest = "10.1"

    @classmethod
    def unsupported(cls, recipe: Recipe, part: Part) -> str | None:
        return None if part.sources else "no support for CUDA without an installer among its sources"

    def unpack(self) -> Actions:
        archive = shlex.quote(str(self.context.files[self.part.sources[0]]))
        yield self.run("/bin/sh", archive, "--noexec --nox11 --target", self.build_dir)

    def install(self) -> Actions:
        """Never the driver: that is the system's."""
        yield self.run("rm -f", _INSTALLER_LOG)
        done = yield self.run_step(
            "install",
            f"./cuda-installer --silent --samples --samplespath={self.build_dir}",
            f"--toolkit --toolkitpath={self.install_dir} --defaultroot={self.install_dir} --override",
            env={"LANG": "C"},
            check=False,
        )
        # It prints next to nothing, so its own log has to explain a failure.
        yield self.run(done.exit_code and f"tail -n 50 {_INSTALLER_LOG};", "rm -f", _INSTALLER_LOG)
        if done.exit_code:
            raise self.error(f"NVIDIA's installer exited with {done.exit_code}", "sources")

    def post_install(self) -> Actions:
        for compiler in self.host_compilers:
            script = _NVCC_FOR.format(compiler=shlex.quote(compiler))
            yield Write(self.install_dir / f"bin/nvcc_{Path(compiler).name}", script, executable=True)
        yield from self._offer_stubs()
        yield from self._offer_cupti()
        yield from self._offer_pkg_config()

    def _offer_stubs(self) -> Actions:
        """Stubs let programs link on a machine with no driver. Those of the toolkit's own libraries only mislead."""
        libraries = self.install_dir / "lib64"
        stubs = libraries / "stubs"
        for stub in (yield Find("*.*", stubs)):
            if (yield from exists(libraries / stub.name, "file")):
                yield Remove(stub)
        yield self.run("ldconfig -n", stubs)
        # gcc searches FOLDER/../lib64 before the system's folders, and FOLDER itself only after them.
        yield Copy(stubs, self.install_dir / "stubs/lib64")
        yield Link(self.install_dir / "stubs/lib", "lib64")

    def _offer_cupti(self) -> Actions:
        """TensorFlow, JAX and others look for the profiler's files among the toolkit's."""
        for target in (yield Find("*-linux", self.install_dir / "targets", "dir")):
            for source, folder in (("lib64", target / "lib"), ("include", target / "include")):
                for file in (yield Find("*", self.install_dir / "extras/CUPTI" / source)):
                    if not (yield from exists(folder / file.name)):
                        yield Link(folder / file.name, os.path.relpath(file, folder))

    def _offer_pkg_config(self) -> Actions:
        for file in (yield Find("*-[0-9]*.pc", self.install_dir / "pkgconfig")):
            yield Substitute(file, (("^cudaroot=.*", f"cudaroot={self.install_dir}"),))
            yield Link(file.with_name(re.sub(r"-[\d.]+\.pc$", ".pc", file.name)), file.name)

    def search_paths(self) -> dict[str, Any]:
        libraries = ["extras/CUPTI/lib64", "nvvm/lib64"]
        return {
            "PATH": ["nvvm/bin", *filter(None, as_list(self.prepend_to_path))],
            HEADERS: ["extras/CUPTI/include", "nvvm/include"],
            "LD_LIBRARY_PATH": libraries,
            "LIBRARY_PATH": [*libraries, "stubs/lib64"],
            "PKG_CONFIG_PATH": ["pkgconfig"],
        }

    def module_variables(self) -> dict[str, Path]:
        return toolkit_variables(self.install_dir)

    def sanity_paths(self) -> SanityPaths:
        return [
            *(f"bin/{name}" for name in ("fatbinary", "nvcc", "nvlink", "ptxas")),
            *(f"lib64/lib{name}.so" for name in ("cublas", "cudart", "cufft", "curand", "cusparse")),
            "extras/CUPTI/lib64/libcupti.so",
            *([] if at_least(self.version, "11.6") else ["samples/Makefile"]),
        ], ["include", "extras/CUPTI/include"]
