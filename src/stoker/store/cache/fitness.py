"""Whether a binary that was built on one machine runs on another."""

import re

import archspec.cpu

from stoker.store.manifest import Machine, Manifest


def target_of(manifest: Manifest) -> str:
    return target_for(str(manifest.options.get("optarch", "")), manifest.machine)


def target_for(optarch: str, machine: Machine) -> str:
    """The oldest CPU that is sure to run what a machine builds.

    Even without -march, packages such as GMP tune themselves to the machine. So it is the CPU that builds,
    unless --optarch asks for another.
    """
    choices = {choice.rpartition(":")[2].strip() for choice in optarch.split(";")}
    if choices == {"GENERIC"}:
        return machine.architecture
    if len(choices) == 1 and (match := re.fullmatch(r"-?m(?:arch|cpu)=([\w-]+)(?:\s+-mtune=\S+)?", choices.pop())):
        name = match[1].replace("-", "_").replace("znver", "zen")
        if name in archspec.cpu.TARGETS:
            return name
    return machine.cpu


def lineage(cpu: str) -> list[str]:
    """The targets that a CPU runs: itself, and all that it succeeds."""
    known = archspec.cpu.TARGETS
    return [cpu, *(ancestor.name for ancestor in (known[cpu].ancestors if cpu in known else ()))]


def obstacle(target: str, built_on: Machine, here: Machine) -> str | None:
    if target not in lineage(here.cpu):
        return f"it was built for the CPU {target}, and this is {here.cpu}"
    if _version(built_on.libc) > _version(here.libc):
        return f"it was built with {built_on.libc}, and this machine has {here.libc or 'another C library'}"
    return None


def _version(libc: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", libc)]
