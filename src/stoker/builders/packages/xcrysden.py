"""XCrySDen, which is configured by editing one of its sample makefiles."""

from stoker.builders import OF_CONFIGURE, Actions, ConfigureMake, Copy, SanityPaths, SetEnv

_COMMANDS = "ptable pwi2xsf pwo2xsf unitconv xcrysden"
_HELPERS = (
    "atomlab calplane cube2xsf fhi_coord2xcr fhi_inpini2ftn34 fracCoor fsReadBXSF ftnunit gengeom kPath multislab nn"
    " pwKPath pwi2xsf pwi2xsf_old recvec savestruct str2xcr wn_readbakgen wn_readbands xcrys xctclsh xsf2xsf"
)


class XCrySDen(ConfigureMake):
    ignores = OF_CONFIGURE
    oldest = "1.6"

    def configure(self) -> Actions:
        yield Copy(self.start_dir / "system/Make.sys-shared", self.start_dir / "Make.sys")
        yield SetEnv({"prefix": str(self.install_dir)})

    def sanity_paths(self) -> SanityPaths:
        helpers = (f"lib/xcrysden-{self.version}/{name}" for name in _HELPERS.split())
        return [*(f"bin/{name}" for name in _COMMANDS.split()), *helpers], []
