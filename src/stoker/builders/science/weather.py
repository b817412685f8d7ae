"""What WRF and its preprocessing system WPS have in common."""

import re
from pathlib import Path

from stoker.builders import Actions, Asking, Builder, Note, at_least
from stoker.builders.science.libraries import required


def wrf_folder(version: str) -> str:
    """The folder that a release unpacks to, and is installed in."""
    if not at_least(version, "4"):
        return f"WRFV{version[0]}"
    return f"WRFV{version}" if at_least(version, "4.5.1") else f"WRF-{version}"


def netcdf_variables(builder: Builder) -> dict[str, str]:
    netcdf = required(builder, "netCDF")
    return {"NETCDF": str(netcdf.root), "NETCDFF": str((builder.dependency("netCDF-Fortran") or netcdf).root)}


def jasper_variables(root: Path) -> dict[str, str]:
    return {"JASPERINC": str(root / "include"), "JASPERLIB": str(root / "lib")}


def configure_from_menu(builder: Builder, entries: list[str], *later_answers: str) -> Actions:
    """Choose by the first pattern that an entry of the menu fits. Its group is the entry's number."""
    number = yield from _number_of(builder, entries)
    yield builder.run_step("config", "./configure", stdin="".join(f"{line}\n" for line in (number, *later_answers)))


def _number_of(builder: Builder, entries: list[str]) -> Asking[str]:
    """The numbers differ by version and machine, so configure is started once to see them. -1 ends it."""
    yield Note("reading the menu of configure")
    menu = yield builder.run_step("config", "./configure", stdin="-1\n", check=False)
    for entry in entries:
        if found := re.search(entry, menu.output):
            return str(found[1])
    if builder.context.dry_run:
        return "NUMBER"
    cause = f"configure offers nothing for {builder.toolchain.compiler.fortran} and this buildtype"
    raise builder.error(cause, "buildtype", "the log has its menu")
