"""The group to which an install is restricted: the recipe's, the settings', or else the earlier install's."""

from msgspec.structs import replace

from stoker.errors import InputError
from stoker.install.job import InstallJob
from stoker.plan.model import Spec
from stoker.settings import Settings
from stoker.store.permissions import group_id, restricting_group
from stoker.store.prefix import Store


def with_its_group(job: InstallJob, store: Store) -> InstallJob:
    return replace(job, settings=replace(job.settings, group=chosen_group(job.spec, job.settings, store)))


def chosen_group(spec: Spec, settings: Settings, store: Store) -> str | None:
    """Raises InputError if this user can't give files to it."""
    written = spec.recipe.package.parameters.get("group")  # a name, perhaps with a message for outsiders
    if group := (written[0] if isinstance(written, list | tuple) and written else written) or settings.group:
        group_id(str(group))
        return str(group)
    if group := restricting_group(store.install_dir(spec.module)):
        try:
            group_id(group)
        except InputError:
            hint = "have one of the group build it, or name another with --group"
            cause = f"{spec.module} is restricted to the group {group!r}, which you are not in"
            raise InputError(cause, hint=hint) from None
    return group
