"""What comes before configuring: a fresh build folder, and the environment to build in."""

import shlex
from collections.abc import Mapping

from stoker.actions import Actions, ChangeDir, MakeDir, Note, Remove, Run, SetEnv
from stoker.builders.base import Builder
from stoker.builders.helpers import matches, restore_environment
from stoker.lifecycle.new_module import changes_so_far, footer_so_far
from stoker.modules.environment import apply
from stoker.modules.model import Module, variable_suffix


def unpack(package: Builder, clean: Mapping[str, str]) -> Actions:
    """Each iteration starts from fresh sources and a clean environment."""
    if package.iteration == package.variant == 0:
        if message := package.option("build_info_msg"):
            yield Note(message.strip(), warning=True)
    else:
        yield from restore_environment(package.env, clean)
        yield ChangeDir(package.build_dir)
        if package.build_dir != package.install_dir:
            for path in (yield from matches("*", package.build_dir)) + (yield from matches(".*", package.build_dir)):
                yield Remove(path)
    yield from package.unpack()
    for component in package.components:
        yield from component.unpack()
    if package.components and not package.source_dirs:
        package.start_dir = package.work_dir = package.components[0].start_dir


def prepare(package: Builder) -> Actions:
    """Runs once the toolchain's variables are set."""
    values: dict[str, str | None] = dict.fromkeys(package.option("unwanted_env_vars"))
    for name, version in package.option("allow_system_deps"):
        values |= {f"EBROOT{variable_suffix(name)}": name, f"EBVERSION{variable_suffix(name)}": version}
    if values:
        yield SetEnv(values)
    yield from package.prepare()


def install(builder: Builder) -> Actions:
    """With `dontcreateinstalldir`, an installer gets to make the folder itself."""
    folder = builder.install_dir
    is_first = not (builder.parent or builder.iteration or builder.variant)
    is_left_to_it = is_first and builder.option("dontcreateinstalldir") and builder.build_dir != folder
    if is_left_to_it and not builder.option("keeppreviousinstall"):
        yield Remove(folder)
        yield Run(f"rmdir {shlex.quote(str(folder))}", check=False)  # a resumed build may find it gone
    yield from builder.install()
    if is_left_to_it:
        yield MakeDir(folder)


def prepare_part(part: Builder, prepared: Mapping[str, str]) -> Actions:
    """An extension or a component sees all that was installed before it, and no variable that those builds set."""
    assert part.parent is not None
    yield from use_install(part.parent, prepared, whole_module=part.is_extension)
    yield from part.prepare()


def use_install(package: Builder, prepared: Mapping[str, str], *, whole_module: bool = False) -> Actions:
    env = dict(prepared)
    changes = yield from changes_so_far(package, whole_module=whole_module)
    apply(Module(name=package.name, root=str(package.install_dir), changes=tuple(changes)), env)
    yield from restore_environment(package.env, env)
    if whole_module:
        yield from footer_so_far(package)
