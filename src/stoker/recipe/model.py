"""A recipe as data. Everything here survives a round trip through msgspec."""

from typing import Any

from msgspec import Struct

from stoker.errors import InputError
from stoker.recipe.templates import expand_text


class ToolchainName(Struct, frozen=True):
    name: str
    version: str

    @property
    def is_system(self) -> bool:
        return self.name == "system"


SYSTEM = ToolchainName("system", "system")


def full_version(version: str, toolchain: ToolchainName, suffix: str = "", prefix: str = "") -> str:
    """What follows the slash in a module name."""
    middle = "" if toolchain.is_system else f"-{toolchain.name}-{toolchain.version}"
    return f"{prefix}{version}{middle}{suffix}"


class Dependency(Struct, frozen=True, omit_defaults=True):
    name: str
    version: str
    versionsuffix: str = ""
    toolchain: ToolchainName | None = None  # None: the recipe's own, or one of its subtoolchains
    build_only: bool = False
    hidden: bool = False
    external_module: str | None = None  # a module that no recipe builds
    line: int = 0


class GitSource(Struct, frozen=True, omit_defaults=True):
    url: str
    repo_name: str
    tag: str | None = None
    commit: str | None = None
    recursive: bool = False
    recurse_submodules: tuple[str, ...] = ()
    keep_git_dir: bool = False
    clone_into: str | None = None
    extra_config_params: tuple[str, ...] = ()


ALGORITHMS = ("adler32", "crc32", "md5", "sha1", "sha256", "sha512", "size")


class Checksum(Struct, frozen=True):
    algorithm: str
    value: str


class Source(Struct, frozen=True, omit_defaults=True):
    """One file that a build needs, with its templates resolved."""

    filename: str
    owner: str  # the name under which EasyBuild's layout files it: o/owner/filename
    urls: tuple[str, ...] = ()  # folders; the download name is appended
    download_filename: str | None = None
    checksums: tuple[tuple[Checksum, ...], ...] = ()  # every group must hold; within a group, any one will do
    extract_cmd: str | None = None
    git: GitSource | None = None
    instructions: str | None = None  # how to fetch it by hand
    recipe_dir: str = ""  # searched first, as patches lie beside their recipe
    is_extension: bool = False
    url_endings: tuple[tuple[str, str], ...] = ()  # (one of `urls`, what follows the file name there)
    written_as: str | None = None  # the whole URL, where the recipe gave that for a file name
    version: str = ""  # that of its part, where each version has another file and the name does not tell them apart

    def download_urls(self) -> list[str]:
        name, endings = self.download_filename or self.filename, dict(self.url_endings)
        return [
            f"{url}{'' if url.endswith(('/', '=')) else '/'}{name}{'/' + endings[url] if url in endings else ''}"
            for url in self.urls
        ]


class Patch(Struct, frozen=True, omit_defaults=True):
    file: Source
    level: int | None = None  # None: guessed
    subdir: str | None = None  # apply it there
    copy_to: str | None = None  # not a diff: a file to copy there
    options: str | None = None
    extension: int | None = None  # of a patch for the install: the position of the extension that it follows


class Part(Struct, frozen=True, kw_only=True):
    """What one builder installs: the recipe's own package, one extension or one component.

    `parameters` holds what was written for this part (for an extension, `exts_default_options` too; for a component,
    `default_component_specs`), without defaults, and with its templates unresolved. `templates` is the scope to
    resolve them in, less the names that only a running build knows, such as `installdir`.
    """

    name: str
    version: str
    easyblock: str  # after the name and the defaults had their say, as in ConfigureMake or EB_bzip2
    parameters: dict[str, Any]
    templates: dict[str, str]
    sources: tuple[Source, ...] = ()
    patches: tuple[Patch, ...] = ()
    crates: tuple[Source, ...] = ()  # the Rust crates that Cargo builds against
    line: int = 0


class Dialect(Struct, frozen=True, omit_defaults=True):
    """What a site adds to the meaning of recipes."""

    external: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {}  # the names and versions in each external module
    easyblocks: tuple[str, ...] = ()  # its own, which may replace public ones
    words: tuple[str, ...] = ()  # the parameters that those seem to declare
    builders: dict[str, tuple[str, ...]] = {}  # those that replace a public easyblock, with their parameters

    def software_in(self, module: str) -> list[tuple[str, str]]:
        """By the metadata of an external module."""
        name, _, version = module.partition("/")
        names, versions = self.external.get(module) or self.external.get(name) or ((), ())
        return list(zip(names, versions or (version,) * len(names), strict=False))


STANDARD = Dialect()


class Doubt(Struct, frozen=True):
    """What looks like a mistake, though EasyBuild lets it pass."""

    cause: str
    line: int
    hint: str | None


_LICENCE_KEYS = frozenset({"activation_key", "key", "license_text", "serial_number"})


class Recipe(Struct, frozen=True, kw_only=True):
    path: str
    package: Part
    toolchain: ToolchainName
    toolchain_is_hidden: bool = False
    versionprefix: str = ""
    versionsuffix: str = ""
    dependencies: tuple[Dependency, ...] = ()
    extensions: tuple[Part, ...] = ()
    components: tuple[Part, ...] = ()
    post_install_patches: tuple[Patch, ...] = ()  # the package's, then those of its extensions
    lines: dict[str, int] = {}  # where each parameter is set
    source_dependencies: tuple[Dependency, ...] = ()  # only needed to download the sources
    warnings: tuple[str, ...] = ()  # each begins with its file and line
    doubts: tuple[Doubt, ...] = ()  # each is among the warnings too
    variables: tuple[str, ...] = ()  # of the environment, that it read
    saw_files: bool = False  # it asked `os.path` about the file system
    dialect: Dialect = STANDARD  # that it was read in
    set_by_hooks: tuple[str, ...] = ()  # the parameters that a site's `parse_hook` has changed

    def __post_init__(self) -> None:
        """This runs wherever a recipe is read or unpacked, so no process can hold its key and yet print it."""
        if key := self.licence_key:
            from stoker.system.secrets import note_licence_key

            note_licence_key(self.module, key)

    @property
    def licence_key(self) -> str:
        """The secrets among its parameters, with commas between them. A public recipe's example is none."""
        parameters = self.package.parameters
        if _LICENCE_KEYS.isdisjoint(parameters):
            return ""
        values = (parameters[name] or () for name in sorted(_LICENCE_KEYS.intersection(parameters)))
        keys = (str(key) for value in values for key in (value if isinstance(value, list | tuple) else [value]))
        return ",".join(key for key in keys if key.strip("0-") and "@example.com" not in key)

    @property
    def module_alias(self) -> str:
        """The name of its module, where `modaltsoftname` makes that another than its own."""
        alias = expand_text(self.package.parameters.get("modaltsoftname") or "", self.package.templates)
        return "" if alias == self.name else alias

    @property
    def varies(self) -> bool:
        """Whether nothing of it may be remembered: it can mean something else at the next command, or is secret."""
        return bool(self.variables or self.saw_files or self.licence_key)

    def refuse_doubts(self) -> None:
        for doubt in self.doubts:
            raise InputError(doubt.cause, file=self.path, line=doubt.line, hint=doubt.hint)

    @property
    def name(self) -> str:
        return self.package.name

    @property
    def version(self) -> str:
        return self.package.version

    @property
    def description(self) -> str:
        """On one line."""
        return " ".join(expand_text(self.package.parameters.get("description") or "", self.package.templates).split())

    @property
    def parts(self) -> tuple[Part, ...]:
        return (self.package, *self.components, *self.extensions)

    @property
    def module(self) -> str:
        return f"{self.name}/{full_version(self.version, self.toolchain, self.versionsuffix, self.versionprefix)}"

    def patches_after(self, part: Part) -> list[Patch]:
        """Those for the install once this part is in it."""
        return [
            patch
            for patch in self.post_install_patches
            if part is (self.package if patch.extension is None else self.extensions[patch.extension])
        ]
