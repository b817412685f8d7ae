"""What a naming scheme has against a build: two packages for one module file, or the installs of another scheme."""

from collections.abc import Iterator
from contextlib import suppress

from stoker.errors import InputError, StokerError
from stoker.naming import HIERARCHY, MIGRATION, PackageId
from stoker.plan.model import Spec
from stoker.settings import Settings
from stoker.store.commit.module_form import scheme_in_form, style_of
from stoker.store.layout import RECORDS
from stoker.store.manifest import read_manifest
from stoker.store.prefix import Store
from stoker.store.schemes.choice import scheme_in
from stoker.system.files import names_in


def misplaced(steps: list[Spec], settings: Settings) -> Iterator[InputError]:
    store = Store.for_steps(settings, *steps)
    try:
        style_of(settings)
    except InputError as error:
        yield error
    yield from _sharing_a_file(steps, store)
    for spec in steps:
        if spec.mode == "build" and not (settings.rebuild and spec.requested) and (other := _other_scheme(spec, store)):
            yield InputError(
                f"building {spec.module} would replace {store.install_dir(spec.module)}, whose module was named by"
                f" {other} and not by {store.scheme.easybuild_name}",
                hint=f"give --module-naming-scheme={other}, or --module-only to add modules and keep the files",
            )
            return


def _sharing_a_file(steps: list[Spec], store: Store) -> Iterator[InputError]:
    """A level does not tell foss from gompi."""
    owners: dict[str, PackageId] = {}
    for spec in steps:
        if placement := spec.placement:
            package = PackageId.of(spec.module)
            other = store.scheme.occupant(package, placement) or owners.setdefault(placement.path, package)
            if other != package:
                cause = f"{spec.module} and {other} would both be the module {placement.path}"
                yield InputError(cause, file=spec.recipe.path, hint="keep one of them, or give one a versionsuffix")


def _other_scheme(spec: Spec, store: Store) -> str | None:
    """That of an install which has no module under this one."""
    folder = store.install_dir(spec.module)
    if not any(name.endswith(".eb") for name in names_in(folder / RECORDS)) or store.place(spec.module).module_files():
        return None
    manifest = None
    with suppress(StokerError):
        manifest = read_manifest(folder)
    other = scheme_in_form(manifest.module_form) if manifest else scheme_in(store.tree.root)
    schemes = {other, store.scheme.easybuild_name}
    return other if len(schemes) > 1 and schemes != {HIERARCHY, MIGRATION} else None
