"""Geant4."""

from pathlib import Path

from stoker.builders import CMakeMake, SanityPaths, at_least, leading

# By parameter, the variable that leads to a data set, and its folder less the version.
_DATA = {
    "G4ABLAVersion": ("G4ABLADATA", "G4ABLA"),
    "G4EMLOWVersion": ("G4LEDATA", "G4EMLOW"),
    "G4NDLVersion": ("G4NEUTRONHPDATA", "G4NDL"),
    "G4RadioactiveDecayVersion": ("G4RADIOACTIVEDATA", "RadioactiveDecay"),
    "PhotonEvaporationVersion": ("G4LEVELGAMMADATA", "PhotonEvaporation"),
}


class Geant4(CMakeMake):
    parameters = dict.fromkeys(_DATA)
    oldest = "10"

    def module_variables(self) -> dict[str, str | Path]:
        root = self.install_dir
        data = root / f"share/Geant4-{self.version}/data"
        values: dict[str, str | Path] = {
            "G4INSTALL": root,
            "G4VERSION": leading(self.version, 2),
            "G4INCLUDE": root / "include/Geant4",
            "G4LIB": root / "lib64/Geant4",
        }
        for parameter, (variable, folder) in _DATA.items():
            if version := self.option(parameter):
                values[variable] = data / f"{folder}{version}"
        return {} if self.is_component else values

    def sanity_paths(self) -> SanityPaths:
        libraries = ["analysis", "event", "GMocren", "materials", "readout", "Tree", "VRML"]
        libraries += ["gdml", "geomtext", "mctruth"] if at_least(self.version, "11.2") else ["persistency"]
        scripts = ["bin/geant4-config", "bin/geant4.sh", "bin/geant4.csh"]
        return [*scripts, *(f"lib64/libG4{name}.so" for name in libraries)], ["include/Geant4"]
