"""The programs that an install of Quantum ESPRESSO has."""

_OF_ALL = (
    "average bands cp dos dynmat epsilon ev fqha initial_state kpoints lambda ld1 matdyn neb path_interpolation ph "
    "phcg plan_avg plotband plotproj plotrho pmw pp projwfc pw pw2gw pw2wannier90 pwcond pwi2xsf q2qstar q2r sumpdos "
    "turbo_lanczos turbo_spectrum upfconv virtual_v2 wannier_ham wannier_plot wfdd"
)
_BY_TARGET = {
    "all": f"{_OF_ALL} dist",
    "pw": "dist ev kpoints pw pwi2xsf",
    "gwl": "gww gww_fit head pw4gww",
    "xspectra": "xspectra",
    "gipaw": "gipaw",
    "w90": "wannier90",
}
_ONLY_OF_CMAKE = (
    "abcoeff_to_eps alpha2f bse_main cell2ibrav cppp dos_sp dvscf_q2r ef epa epw fd fd_ef fd_ifc fermi_int_0 "
    "fermi_int_1 fermi_proj fermi_velocity fs graph hp ibrav2cell manycp memory_pw4gww molecularnexafs molecularpdos "
    "open_grid pawplot postahc ppacf pprism pw2bgw pw2critic pw2gt scan_ibrav simple simple_bse simple_ip "
    "spectra_correction turbo_davidson turbo_eels turbo_magnon wfck2r"
)
_OF_D3Q = "asr3 db import_shengbte interpolate2 lw q2r qha qq2rr r2q recenter rmzeu sparse sqom tk"


def _paths(*names: str) -> list[str]:
    return sorted({f"bin/{name}.x" for name in " ".join(names).split()})


def of_make(targets: list[str]) -> list[str]:
    return _paths(*(_BY_TARGET.get(target, "") for target in targets)) + ["bin/fixfiles.py"] * ("all" in targets)


def of_cmake(plugins: list[str]) -> list[str]:
    """Each plugin has a program of its name."""
    d3q = [f"d3_{name}" for name in _OF_D3Q.split() if "d3q" in plugins]
    return _paths(_OF_ALL, _ONLY_OF_CMAKE, _BY_TARGET["gwl"], _BY_TARGET["xspectra"], *plugins, *d3q)
