# mypy: ignore-errors
"""Print, as JSON, what a build must know about the interpreter that runs this. Python 2.7 runs it too."""

import json
import os
import resource
import sys
import sysconfig


def below_prefix(kind):
    """Where `pip install --prefix` puts packages on an unpatched Python."""
    prefix = "/prefix"
    return os.path.relpath(sysconfig.get_path(kind, "posix_prefix", {"base": prefix, "platbase": prefix}), prefix)


facts = {
    "executable": sys.executable,
    "version": list(sys.version_info[:3]),
    "site_dirs": sorted({below_prefix("purelib"), below_prefix("platlib")}),
    "local_scheme": "/local/" in sysconfig.get_path("purelib", vars={"base": "/prefix"}),
    "include": sysconfig.get_config_var("INCLUDEPY") or "",
    "library": os.path.join(sysconfig.get_config_var("LIBDIR") or "", sysconfig.get_config_var("INSTSONAME") or ""),
    "link_command": sysconfig.get_config_var("LDSHARED") or "",
    "unlimited_stack": resource.getrlimit(resource.RLIMIT_STACK)[0] == resource.RLIM_INFINITY,
}
print(json.dumps(facts))
