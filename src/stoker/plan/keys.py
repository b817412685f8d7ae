"""The ingredients that a recipe and its dependencies give to a build key."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from hashlib import sha256

from stoker.naming import PackageId, visible_name
from stoker.plan.ingredients import UNKNOWN, Ingredient, Kind, brief, digest_of, encoded, to_stored, value_of
from stoker.plan.model import Edge, Installed, Need, Spec
from stoker.recipe.model import GitSource, Part, Patch, Recipe, Source
from stoker.recipe.templates import expand

Identify = Callable[[Source], str | None]
"""What a file is, as `sha256:HEX` or `commit:HEX`. None: it is not there yet."""

MADE_BY_EB = "eb"  # in place of the key of files that stoker did not build
_IN_UPSTREAM = f"{MADE_BY_EB} in "
_IN_A_FOLDER = f"{_IN_UPSTREAM}/"

WITHOUT_EFFECT = frozenset({
    "accept_eula", "bitbucket_account", "build_info_msg", "buildstats", "citing", "deprecated", "description",
    "docpaths", "docurls", "download_instructions", "easybuild_version", "examples", "github_account", "homepage",
    "maxparallel", "osdependencies", "parallel", "postinstallmsgs", "site_contacts", "software_license",
    "software_license_urls", "source_urls", "upstream_contacts", "usage", "whatis",
})  # fmt: skip
HASHED_AS_EVALUATED = frozenset({
    "builddependencies", "checksums", "components", "cuda_compute_capabilities", "default_component_specs",
    "dependencies", "easyblock", "exts_default_options", "exts_list", "hiddendependencies", "name", "patches",
    "postinstallpatches", "source_tmpl", "sources", "toolchain", "version", "versionprefix", "versionsuffix",
})  # fmt: skip
_LEFT_OUT = WITHOUT_EFFECT | HASHED_AS_EVALUATED
# These count where a hook sets them, or else a cache would serve one site the module of another.
_WORDS_OF_A_MODULE = frozenset({
    "citing", "description", "docpaths", "docurls", "examples", "homepage", "site_contacts", "upstream_contacts",
    "usage", "whatis",
})  # fmt: skip
_SAME_ON_EVERY_MACHINE = frozenset({Kind.PARAMETER, Kind.SOURCE, Kind.PATCH, Kind.EXTENSION, Kind.COMPONENT})


def recipe_ingredients(recipe: Recipe, identify: Identify) -> list[Ingredient]:
    package, parameters = recipe.package, _parameters(recipe.package)
    parameters |= {name: package.parameters[name] for name in recipe.set_by_hooks if name in _WORDS_OF_A_MODULE}
    listed = [Ingredient(Kind.SOURCE, source.filename, _source(source)) for source in package.sources]
    if package.crates:
        listed.append(Ingredient(Kind.CRATES, "", f"#{digest_of(list(map(_source, package.crates)))}"))
    for kind, parts in ((Kind.COMPONENT, recipe.components), (Kind.EXTENSION, recipe.extensions)):
        listed += [Ingredient(kind, part.name, _part(part)) for part in parts]
    listed += _patches(recipe, identify)
    order = digest_of([[each.kind + each.name for each in listed], len(recipe.post_install_patches)])
    quote = _digest if _read_a_secret(recipe) else brief
    return [
        Ingredient(Kind.MODULE, "", recipe.module),
        Ingredient(Kind.EASYBLOCK, "", package.easyblock),
        *[Ingredient(Kind.PARAMETER, name, quote(_expanded(value, package))) for name, value in parameters.items()],
        *_merged([*listed, *_contents(recipe, identify)]),
        Ingredient(Kind.ORDER, "", order),
    ]


def file_ingredients(recipe: Recipe, identify: Identify) -> Iterable[Ingredient]:
    """Those of a recipe's ingredients that may be known only once its files are fetched."""
    return _merged([*_patches(recipe, identify), *_contents(recipe, identify)])


def unpinned_sources(recipe: Recipe) -> list[Source]:
    """Those whose contents the recipe does not fix."""
    return [source for part in recipe.parts for source in (*part.sources, *part.crates) if not _is_pinned(source)]


def patches_of(recipe: Recipe) -> list[Patch]:
    return [*(patch for part in recipe.parts for patch in part.patches), *recipe.post_install_patches]


def need_subject(need: Need | Edge) -> tuple[Kind, str]:
    kind = Kind.TOOLCHAIN if need.is_toolchain else Kind.BUILD_DEPENDENCY if need.build_only else Kind.DEPENDENCY
    return kind, need.module if isinstance(need, Edge) else visible_name(need.module)


def key_of_install(install: Installed | None) -> str:
    if install and install.upstream:  # what is built on it has that place baked in
        return _IN_UPSTREAM + install.upstream
    return UNKNOWN if install is None else MADE_BY_EB if install.key is None else install.key or UNKNOWN


def upstreams_in(stored: Mapping[str, str]) -> list[str]:
    """The folders of modules on which an install with these ingredients was built."""
    if _IN_A_FOLDER not in "".join(stored.values()):  # a survey asks of every install, and few have one
        return []
    return [value.removeprefix(_IN_UPSTREAM) for value in stored.values() if value.startswith(_IN_A_FOLDER)]


def adds_to_an_earlier_install(ingredients: Iterable[Ingredient]) -> bool:
    """Then the key does not tell all that the install holds."""
    return value_of(ingredients, Kind.PARAMETER, "keeppreviousinstall") not in (None, "false", "null", "0")


def revision_of(spec: Spec) -> str:
    """Unlike the build key, it is the same on every machine, so that their test results can be compared."""
    meaning = sorted(to_stored(each for each in spec.ingredients if each.kind in _SAME_ON_EVERY_MACHINE).items())
    digest = sha256(repr((meaning, [need.module for need in spec.needs])).encode()).hexdigest()
    return f"{PackageId.of(spec.module).dotted_version}@{digest[:8]}"


def _merged(ingredients: Iterable[Ingredient]) -> Iterable[Ingredient]:
    """Two files or two extensions may have one name."""
    merged: dict[tuple[Kind, str], Ingredient] = {}
    for new in ingredients:
        if (first := merged.setdefault((new.kind, new.name), new)) is not new:
            value = UNKNOWN if UNKNOWN in (first.value, new.value) else f"{first.value}, {new.value}"
            merged[new.subject] = Ingredient(new.kind, new.name, value)
    return merged.values()


def _read_a_secret(recipe: Recipe) -> bool:
    if not (recipe.variables or recipe.set_by_hooks):
        return bool(recipe.licence_key)
    from stoker.system.secrets import Secrets, is_secret

    hooked = [recipe.package.parameters.get(name) for name in recipe.set_by_hooks]
    if recipe.licence_key or (hooked and any(Secrets().find(repr(hooked)))):
        return True
    return any(is_secret(name, os.environ.get(name, "")) for name in recipe.variables)


def _digest(value: object) -> str:
    return f"#{digest_of(value)}"


def _parameters(part: Part) -> dict[str, object]:
    return {name: value for name, value in part.parameters.items() if name not in _LEFT_OUT}


def _expanded(value: object, part: Part) -> object:
    """Most values hold no template, and to search their JSON is much quicker than to walk them."""
    return expand(value, part.templates) if b"%(" in encoded(value) else value


def _part(part: Part) -> str:
    sources = [(source.filename, _source(source)) for source in (*part.sources, *part.crates)]
    patches = [patch.file.filename for patch in part.patches]
    return f"{part.version} #{digest_of([part.easyblock, _expanded(_parameters(part), part), sources, patches])}"


def _source(source: Source) -> str:
    git = source.git and (source.git.tag, source.git.commit, source.git.recursive, source.git.recurse_submodules)
    checksums = [[checksum.value.lower() for checksum in group] for group in source.checksums]
    return f"#{digest_of([checksums, source.extract_cmd, git])}"


def _is_pinned(source: Source) -> bool:
    """A size says too little."""
    for group in source.checksums:  # noqa: SIM110 (asked of thousands of crates)
        if group and group[0].algorithm != "size":
            return True
    return False


def _contents(recipe: Recipe, identify: Identify) -> Iterator[Ingredient]:
    for source in unpinned_sources(recipe):
        identity = identify(source)
        value = UNKNOWN if identity is None else f"#{digest_of([identity, source.git and _checkout(source.git)])}"
        yield Ingredient(Kind.CONTENTS, source.filename, value)


def _checkout(git: GitSource) -> tuple[object, ...]:
    """What shapes the files of a commit, beside what `_source` holds."""
    return git.clone_into or git.repo_name, git.keep_git_dir, git.extra_config_params


def _patches(recipe: Recipe, identify: Identify) -> Iterator[Ingredient]:
    for patch in patches_of(recipe):
        text = _patch_digest(patch.file, identify)
        value = f"#{digest_of([text, patch.level, patch.subdir, patch.copy_to, patch.options])}" if text else UNKNOWN
        yield Ingredient(Kind.PATCH, patch.file.filename, value)


def _patch_digest(file: Source, identify: Identify) -> str | None:
    """The SHA-256 of a patch. The recipe's word for it serves where the patch may not be downloaded yet."""
    if any(file.checksums) and (digest := _file_digest(os.path.join(file.recipe_dir, file.filename))):
        return digest
    for group in file.checksums:
        if len(group) == 1 and group[0].algorithm == "sha256":
            return group[0].value.lower()
    identity = identify(file)
    return identity and identity.removeprefix("sha256:")


def _file_digest(path: str) -> str | None:
    try:
        if not os.path.isfile(path):
            return None
        with open(path, "rb", buffering=0) as file:
            return sha256(file.read()).hexdigest()
    except OSError:
        return None
