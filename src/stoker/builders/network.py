"""Whether a build is kept from the network, for builders that know that it will want it."""

from stoker.plan.network import read_exceptions
from stoker.settings import Settings


def is_cut_off(name: str, settings: Settings, *phases: str) -> bool:
    """True unless the user gives the package the network, in one of these phases."""
    return settings.isolate_network and read_exceptions(settings.allow_network).get(name, set()).isdisjoint(phases)


def network_caution(need: str, name: str, settings: Settings, *phases: str) -> tuple[str, ...]:
    cut_off = is_cut_off(name, settings, *phases)
    return (f"{need}, and builds have no network: add --allow-network {name}",) if cut_off else ()
