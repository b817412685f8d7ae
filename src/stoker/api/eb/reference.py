"""What -a and the --avail- and --list- options tell of stoker. The layout is EasyBuild's, and the words are not."""

from collections.abc import Callable, Iterable, Iterator

from stoker.config.easybuild.standing import file_constants
from stoker.config.easybuild.table import CHOICES, Configuration
from stoker.config.standing import easybuild_files
from stoker.errors import InputError, did_you_mean
from stoker.lifecycle.lookup import builder_class
from stoker.naming import MODULE_CLASSES, SCHEMES
from stoker.recipe import easyblocks, parameters
from stoker.recipe.language import constants
from stoker.recipe.reading.template_checks import KNOWN
from stoker.settings import Settings
from stoker.site.naming.files import defined_schemes
from stoker.toolchains.options import known_options
from stoker.toolchains.site import read_toolchains
from stoker.toolchains.table import NATIVE, SUBTOOLCHAINS

Lines = Iterator[str]


def _titled(title: str, items: Iterable[object], indent: str = "\t") -> Lines:
    yield f"{title}:"
    yield from (f"{indent}{item}" for item in items)


def _parameters(configuration: Configuration, settings: Settings) -> Lines:
    easyblock = configuration.value("easyblock")
    if (known := easyblocks.parameters_of(easyblock) if easyblock else parameters.TYPES) is None:
        hint = did_you_mean(easyblock, easyblocks.easyblock_names())
        raise InputError(f"there is no public easyblock {easyblock!r}", hint=hint)
    alternatives = {usual: f" {{alternative: {other}}}" for other, usual in parameters.ALTERNATIVE_NAMES.items()}
    sections = {
        "MANDATORY": parameters.MANDATORY,
        "OPTIONAL": tuple(parameters.COMMON.keys() - {*parameters.MANDATORY, "parallel"}),
        "EASYBLOCK-SPECIFIC": tuple(known.keys() - parameters.COMMON.keys()),
    }
    yield "Available easyconfig parameters:"
    for title, names in sections.items():
        yield from ("", title, "-" * len(title)) if names else ()
        for name in sorted(names):
            kinds = " or ".join(kind.__name__ for kind in known[name]).replace("object", "anything")
            if name in parameters.COMMON:
                yield f"{name:30} {kinds} [default: {parameters.COMMON[name]!r}]{alternatives.get(name, '')}"
            else:
                yield f"{name + '*':30} {kinds}"


def _easyblocks(configuration: Configuration, settings: Settings) -> Lines:
    """Each stands below its first base."""
    names, is_detailed = easyblocks.easyblock_names(), configuration.value("list-easyblocks") == "detailed"
    names = [name for name in names if name not in ("EasyBlock", "Extension")]
    bases = {name: next((base for base in easyblocks.lineage(name)[1:] if base in names), None) for name in names}

    def below(base: str | None, depth: int) -> Lines:
        for name in sorted((name for name in names if bases[name] == base), key=str.lower):
            who = f" ({'stoker' if builder_class(name) else 'eb'})" if is_detailed else ""
            yield f"{'|   ' * depth}|-- {name}{who}"
            yield from below(name, depth + 1)

    yield "EasyBlock"
    yield from below(None, 0)


def _toolchains(configuration: Configuration, settings: Settings) -> Lines:
    families = SUBTOOLCHAINS | read_toolchains(settings.include_toolchains).subtoolchains
    rows = (f"{name}: {', '.join(below)}{'' if name in NATIVE else ' (with eb)'}" for name, below in families.items())
    return _titled("List of known toolchains (toolchain name: subtoolchains)", sorted(rows))


def _toolchain_options(configuration: Configuration, settings: Settings) -> Lines:
    if (name := configuration.value("avail-toolchain-opts")) not in NATIVE:
        raise InputError(f"stoker knows the options of {', '.join(NATIVE)}, and not those of {name}", hint="ask `eb`")
    return _titled(f"Available options for {name} toolchain", sorted(known_options(name)), "    ")


def _hooks(configuration: Configuration, settings: Settings) -> Lines:
    def around(*steps: str) -> list[str]:
        return [f"{when}_{step}" for step in steps for when in ("pre", "post")]

    names = [
        *("start", "parse", "pre_build_and_install_loop", "pre_easyblock"),
        *around("fetch", "ready", "extract", "patch", "prepare", "configure", "build", "test", "install"),
        *("pre_extensions", *around("single_extension"), "post_extensions"),
        *around("postiter", "postproc", "sanitycheck", "cleanup"),
        *("pre_module", "module_write", "post_module", *around("permissions", "package", "testcases")),
        *("post_easyblock", "post_build_and_install_loop", "end", "cancel", "crash", "fail", *around("run_shell_cmd")),
    ]
    return _titled("List of supported hooks (in order of execution)", (f"{name}_hook" for name in names))


def _last_log(configuration: Configuration, settings: Settings) -> Lines:
    logs = (log for log in settings.log_dir.glob("*/*.log") if log.is_file())
    yield str(max(logs, key=lambda log: log.stat().st_mtime_ns, default="(none)"))


def _naming_schemes(configuration: Configuration, settings: Settings) -> Lines:
    names = {*SCHEMES, *defined_schemes(settings.include_module_naming_schemes)}
    return _titled("List of supported module naming schemes", sorted(names), "\t")


def _system_info(configuration: Configuration, settings: Settings) -> Lines:
    from stoker.api.eb.dumps import system_facts

    return _titled("System information", (f"{name}: {value}" for name, value in system_facts().items()), "  -> ")


def _fixed(title: str, items: Callable[[], Iterable[object]], indent: str = "\t") -> Callable[..., Lines]:
    return lambda configuration, settings: _titled(title, items(), indent)


def _constants() -> Iterable[str]:
    values = constants.FIXED | {name: find() for name, find in constants.FROM_HOST.items()}
    return (f"{name}: {value}" for name, value in sorted((values | {"ARCH": constants.architecture()}).items()))


ANSWERS: dict[str, Callable[[Configuration, Settings], Lines]] = {
    "avail-cfgfile-constants": _fixed(
        "Constants available (only) in configuration files, as %(NAME)s",
        lambda: (f"{name}: {value}" for name, value in sorted(file_constants().items())),
        "* ",
    ),
    "avail-easyconfig-constants": _fixed("Constants that can be used in easyconfigs", _constants),
    "avail-easyconfig-licenses": _fixed(
        "License constants that can be used in easyconfigs", lambda: constants.LICENSES
    ),
    "avail-easyconfig-params": _parameters,
    "avail-easyconfig-templates": _fixed("Templates", lambda: (f"%({name})s" for name in sorted(KNOWN))),
    "avail-hooks": _hooks,
    "avail-job-backends": _fixed("List of supported job backends", lambda: ["Slurm"]),
    "avail-module-naming-schemes": _naming_schemes,
    "avail-modules-tools": _fixed("List of supported modules tools", lambda: CHOICES["modules-tool"]),
    "avail-repositories": _fixed("All available repository types", lambda: ["FileRepository"], "  * "),
    "avail-toolchain-opts": _toolchain_options,
    "last-log": _last_log,
    "show-default-moduleclasses": _fixed("Default available module classes", lambda: MODULE_CLASSES),
    "show-system-info": _system_info,
    "list-easyblocks": _easyblocks,
    "list-toolchains": _toolchains,
    "show-default-configfiles": _fixed("Existing default configuration files (most important last)", easybuild_files),
}
