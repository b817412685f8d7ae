"""Berkeley DB."""

from stoker.builders import Actions, ConfigureMake, enter_folder


class DB(ConfigureMake):
    parameters = {"configure_cmd_prefix": "../dist/"}

    def configure(self) -> Actions:
        self.work_dir = self.start_dir / "build_unix"
        yield from enter_folder(self.work_dir, fresh=False)
        yield from super().configure()
