"""A build and its settings in the words of `eb`'s command line."""

from pathlib import Path

from stoker.builders.context import BuildContext
from stoker.install.eb import guard
from stoker.naming import PackageId
from stoker.plan.build_options import eb_words
from stoker.settings import Settings
from stoker.store.prefix import Store

# The site's configuration can't be overridden with an empty list, but `eb` passes over a file of this name.
NO_EASYBLOCKS = Path(__file__).with_name("__init__.py")


def _joined(option: str, values: tuple[object, ...], separator: str = ",") -> list[str]:
    return [f"--{option}={separator.join(map(str, values))}"] if values else []


def _switch(option: str, on: bool) -> str:
    """Said either way, or the site's configuration would have the last word."""
    return f"--{option}" if on else f"--disable-{option}"


def options_for(context: BuildContext, modules_dir: Path) -> list[str]:
    settings, recipe = context.settings, Path(context.spec.recipe.path)
    # `eb` looks for sources among the recipes first, so that is where the verified copies go.
    verified = tuple(dict.fromkeys(path.parent for path in context.files.values()))
    return [
        "--rebuild",
        "--ignore-locks",  # stoker holds it
        "--allow-use-as-root-and-accept-consequences",
        "--disable-update-modules-tool-cache",
        "--disable-job",
        "--disable-cleanup-builddir",  # the link audit looks into it
        "--disable-robot",  # the module of a dependency that it built would be lost
        f"--module-naming-scheme={Store(settings).scheme.easybuild_name}",
        f"--installpath-software={settings.software_dir}",
        f"--installpath-modules={modules_dir}",
        f"--buildpath={context.build_dir}",
        f"--repositorypath={context.scratch_dir / 'repository'}",
        *_joined("sourcepath", settings.sources, ":"),
        *_joined("robot-paths", (*verified, recipe.parent, *settings.recipes), ":"),
        _switch("hidden", PackageId.of(context.spec.module).hidden),
        *_joined("cuda-compute-capabilities", context.spec.cuda_capabilities or settings.cuda_compute_capabilities),
        *_of_the_settings(settings),
        *eb_words(settings),
    ]


def _of_the_settings(settings: Settings) -> list[str]:
    """Permissions are left out, as the commit applies them."""
    no_easyblocks = (NO_EASYBLOCKS,) if settings.ignore_easybuild else ()
    return [
        f"--module-syntax={settings.module_syntax}",
        "--suffix-modules-path=all",  # of the view
        *_joined("include-module-naming-schemes", settings.include_module_naming_schemes),
        *_joined("moduleclasses", settings.moduleclasses),
        *([f"--modules-header={settings.modules_header}"] if settings.modules_header else []),
        *([f"--modules-footer={settings.modules_footer}"] if settings.modules_footer else []),
        _switch("module-depends-on", settings.module_depends_on),
        _switch("recursive-module-unload", settings.recursive_module_unload),
        _switch("module-extensions", settings.module_extensions),
        _switch("rpath", settings.rpath),
        *_joined("optarch", (settings.optarch,) if settings.optarch else ()),
        *_joined("filter-deps", settings.filter_deps),
        *_joined("hide-deps", settings.hide_deps),
        *_joined("hide-toolchains", settings.hide_deps),
        *_joined("filter-env-vars", settings.filter_env_vars),
        *_joined("accept-eula-for", settings.accept_eula_for),
        *_joined("external-modules-metadata", settings.external_modules_metadata),
        *_joined("include-easyblocks", settings.include_easyblocks or no_easyblocks),
        f"--hooks={guard.__file__}",
        "--disable-read-only-installdir",
        "--zip-logs=",  # they are searched for secrets
        _switch("ignore-osdeps", settings.ignore_osdeps),
        _switch("skip-sanity-check", settings.skip_sanity_check),
        _switch("skip-test-step", settings.skip_tests),
        _switch("ignore-test-failure", settings.ignore_test_failure),
    ]
