"""QEMU, whose configure script calls Meson."""

from stoker.builders import CONFIGURE, Actions, MesonNinja, Parameter, enter_folder, quoted


class QEMU(MesonNinja):
    ignores = ["build_dir", "build_type", "configure_cmd", "ndebug", "separate_build_dir"]

    targets = Parameter[list[str]]([])
    targets_exclude = Parameter[list[str]]([])

    def configure(self) -> Actions:
        if self.targets and self.targets_exclude:
            raise self.error("targets and targets_exclude can't both be set", "targets_exclude")
        self.work_dir = self.build_dir / "easybuild_obj"
        yield from enter_folder(self.work_dir, fresh=True)
        options = {
            "--prefix": self.install_dir,
            "--target-list": ",".join(self.targets) or None,
            "--target-list-exclude": ",".join(self.targets_exclude) or None,
        }
        yield self.run_step("config", quoted(self.start_dir / "configure"), options=options, syntax=CONFIGURE)
