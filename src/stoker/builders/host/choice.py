"""Which builder makes the stand-in for a recipe."""

from stoker.builders.host.cuda import HostCUDA
from stoker.builders.host.intel import HostIntelCompilers, HostIntelMpi, HostMkl
from stoker.builders.host.perl import HostPerl
from stoker.builders.host.stand_in import StandIn


def stand_in_for(name: str) -> type[StandIn]:
    if name == "Python":
        from stoker.builders.host.python import HostPython  # it brings a TOML reader along

        return HostPython
    of_intel = {"intel-compilers": HostIntelCompilers, "impi": HostIntelMpi, "imkl": HostMkl}
    return {"CUDA": HostCUDA, "Perl": HostPerl, **of_intel}.get(name, StandIn)
