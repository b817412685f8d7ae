"""A build key hashes what decides a build's result. Its ingredients are kept by name, to say later what changed."""

import os
from collections.abc import Callable, Iterator, Mapping
from hashlib import sha256
from pathlib import Path

from msgspec import json
from msgspec.structs import replace

from stoker.naming import visible_name
from stoker.plan.cpu import cpu_target
from stoker.plan.model import Installed, Spec
from stoker.recipe.model import Part, Patch, Recipe, Source
from stoker.recipe.templates import expand
from stoker.settings import Settings
from stoker.toolchains.options import optarch_for

Locate = Callable[[Source], Path | None]

UNKNOWN = "unknown"
MADE_BY_EB = "eb"  # in place of the key of files that stoker did not build
MAX_SHOWN = 60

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
_encode = json.Encoder(order="deterministic").encode


def key_of(ingredients: Mapping[str, str]) -> str:
    return sha256(_encode(ingredients)).hexdigest()


def key_of_install(install: Installed | None) -> str:
    if install and install.upstream:  # what is built on it has that place baked in
        return f"{MADE_BY_EB} in {install.upstream}"
    return UNKNOWN if install is None else MADE_BY_EB if install.key is None else install.key or UNKNOWN


def with_keys_found(spec: Spec, installed: Callable[[str], Installed | None]) -> Spec:
    """Since the plan was made, `eb` or another stoker may have installed a dependency, and in a way of its own."""
    ingredients = dict(spec.ingredients)
    for need in spec.needs:
        kind = "toolchain" if need.is_toolchain else "build dependency" if need.build_only else "dependency"
        name = f"{kind} {visible_name(need.module)}"
        if name in ingredients and not need.external and (install := installed(need.module)):
            ingredients[name] = key_of_install(install)
    return spec if ingredients == spec.ingredients else replace(spec, key=key_of(ingredients), ingredients=ingredients)


def recipe_ingredients(recipe: Recipe, locate: Locate) -> dict[str, str]:
    package = recipe.package
    ingredients = {"module": recipe.module, "easyblock": package.easyblock}
    ingredients |= {f"parameter {name}": _shown(value) for name, value in _parameters(package)}
    entries = [(f"source {source.filename}", _source(source)) for source in package.sources]
    entries += [("the list of crates", f"#{_digest(list(map(_source, package.crates)))}")] if package.crates else []
    for kind, parts in (("component", recipe.components), ("extension", recipe.extensions)):
        entries += [(f"{kind} {part.name}", _part(part)) for part in parts]
    patches = [patch for part in recipe.parts for patch in part.patches] + list(recipe.post_install_patches)
    entries += [(f"patch {patch.file.filename}", _patch(patch, locate)) for patch in patches]
    for name, value in entries:
        ingredients[name] = f"{ingredients[name]}, {value}" if name in ingredients else value
    ingredients["order"] = _digest([[name for name, _ in entries], len(recipe.post_install_patches)])
    return ingredients


def option_ingredients(recipe: Recipe, settings: Settings) -> dict[str, str]:
    ingredients = {"--rpath": "on" if settings.rpath else "off", "CPU": os.uname().machine}
    if settings.filter_env_vars:
        ingredients["--filter-env-vars"] = ",".join(sorted(settings.filter_env_vars))
    if not recipe.toolchain.is_system:
        optarch = optarch_for(settings.optarch) if _uses_gcc(recipe) else settings.optarch
        if optarch:
            ingredients["--optarch"] = optarch
        if not optarch or "native" in optarch or "Host" in optarch:
            ingredients["CPU"] = cpu_target()
    return ingredients


def _uses_gcc(recipe: Recipe) -> bool:
    return recipe.toolchain.name.startswith(("GCC", "g", "foss"))


def _parameters(part: Part) -> Iterator[tuple[str, object]]:
    for name, value in part.parameters.items():
        if name not in _LEFT_OUT:
            yield name, expand(value, part.templates)


def _part(part: Part) -> str:
    sources = [(source.filename, _source(source)) for source in (*part.sources, *part.crates)]
    patches = [patch.file.filename for patch in part.patches]
    return f"{part.version} #{_digest([part.easyblock, dict(_parameters(part)), sources, patches])}"


def _source(source: Source) -> str:
    git = source.git and (source.git.tag, source.git.commit, source.git.recursive, source.git.recurse_submodules)
    checksums = [[checksum.value.lower() for checksum in group] for group in source.checksums]
    return f"#{_digest([checksums, source.extract_cmd, git])}"


def _patch(patch: Patch, locate: Locate) -> str:
    contents = _contents(patch.file, locate)
    if contents is None:
        return UNKNOWN
    return f"#{_digest([contents, patch.level, patch.subdir, patch.copy_to, patch.options])}"


def _contents(file: Source, locate: Locate) -> str | None:
    """The SHA-256 of a patch. The recipe's word for it serves where the patch may not be downloaded yet."""
    if digest := _file_digest(os.path.join(file.recipe_dir, file.filename)):
        return digest
    for group in file.checksums:
        if len(group) == 1 and group[0].algorithm == "sha256":
            return group[0].value.lower()
    return _file_digest(path) if (path := locate(file)) else None


def _file_digest(path: str | Path) -> str | None:
    try:
        return sha256(Path(path).read_bytes()).hexdigest() if os.path.isfile(path) else None
    except OSError:
        return None


def _digest(value: object) -> str:
    return sha256(_encode(value)).hexdigest()[:24]


def _shown(value: object) -> str:
    """A short value stands for itself, so that a change can be quoted."""
    text = _encode(value).decode()
    return text if len(text) <= MAX_SHOWN else f"#{_digest(value)}"
