"""How numpy before Meson, and numexpr, are told about MKL."""

from pathlib import Path

from stoker.actions import Write
from stoker.builders.base import Builder
from stoker.builders.context import Loaded


def site_cfg_for_mkl(builder: Builder, mkl: Loaded) -> Write:
    """mkl_rt chooses MKL's other libraries when it is loaded, so there is no link line to get wrong."""
    home = Path(builder.env.get("MKLROOT") or mkl.root / "mkl/latest")
    lines = ["[mkl]", f"library_dirs = {home}/lib/intel64", f"include_dirs = {home}/include"]
    lines += ["libraries = mkl_rt", "mkl_libs = mkl_rt", "lapack_libs = mkl_rt"]
    return Write(builder.start_dir / "site.cfg", "\n".join(lines) + "\n")
