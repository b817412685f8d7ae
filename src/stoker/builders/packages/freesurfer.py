"""FreeSurfer, with the licence that the recipe quotes and the variables of its FreeSurferEnv.sh."""

from pathlib import Path
from typing import Any

from stoker.builders import Actions, LicenceSetting, Licensed, Parameter, SanityPaths, Tarball, Write, at_least

_PERL_MODULES = "mni/lib/perl5/5.8.5"
_FOLDERS = {
    "FMRI_ANALYSIS_DIR": "fsfast",
    "FREESURFER": "",
    "FREESURFER_HOME": "",
    "FSFAST_HOME": "fsfast",
    "FUNCTIONALS_DIR": "sessions",
    "MINC_BIN_DIR": "mni/bin",
    "MINC_LIB_DIR": "mni/lib",
    "MNI_DATAPATH": "mni/data",
    "MNI_DIR": "mni",
    "MNI_PERL5LIB": _PERL_MODULES,
    "PERL5LIB": _PERL_MODULES,
    "SUBJECTS_DIR": "subjects",
}


class FreeSurfer(Licensed, Tarball):
    license_text = Parameter[str]("")
    licence = {"license_text": LicenceSetting(())}

    def install(self) -> Actions:
        yield from super().install()
        yield Write(self.install_dir / ".license", self.license_text, quiet=True)

    def search_paths(self) -> dict[str, Any]:
        return {"PATH": ["fsfast/bin", "mni/bin", "tktools"]}

    def module_variables(self) -> dict[str, str | Path]:
        folders = {name: self.install_dir / folder for name, folder in _FOLDERS.items()}
        return {**folders, "FSF_OUTPUT_FORMAT": "nii.gz", "FS_OVERRIDE": "0", "OS": "linux"}

    def sanity_paths(self) -> SanityPaths:
        return [".license", "FreeSurferEnv.sh"], ["bin", "lib", "mni"]

    def sanity_commands(self) -> list[str]:
        return ["checkMCR.sh"] if at_least(self.version, "7.0") else []
