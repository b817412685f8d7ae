"""A software bill of materials for modules, as CycloneDX 1.6."""

import re
import time
import uuid
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, urlencode

from stoker import __version__
from stoker.errors import StokerError
from stoker.modules.model import Module, SetVariable, variable_suffix
from stoker.naming import PackageId
from stoker.store.manifest import Input, Manifest, Package
from stoker.store.query.survey import Member, Survey
from stoker.system.secrets import public_url

Json = dict[str, Any]
_ECOSYSTEMS = {"PythonPackage": "pypi", "RPackage": "cran"}


def bill_of_materials(survey: Survey, modules: Sequence[str]) -> Json:
    """What the modules load is listed too. What only built them is named in their properties."""
    listed = [module for module in survey.closure(modules) if survey.member(module).state != "no install"]
    dependencies = []
    for module in listed:
        used = [link.used for link in survey.uses(module) if link.is_loaded and link.used in listed]
        dependencies.append({"ref": module, "dependsOn": used})
    return {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": uuid.uuid4().urn,
        "version": 1,
        "metadata": {
            "timestamp": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            "tools": {"components": [{"type": "application", "name": "stoker", "version": __version__}]},
        },
        "components": [_component(survey, survey.member(module)) for module in listed],
        "dependencies": dependencies,
    }


def _component(survey: Survey, member: Member) -> Json:
    try:
        module = survey.store.module(member.module)
    except StokerError:
        module = Module(name=member.module, root="")
    manifest = member.manifest
    own, *parts = manifest.packages if manifest and manifest.packages else _packages_named_by(module)
    if manifest and manifest.host:  # what runs is the host's program, so its version is the one to check
        own, parts = Package(own.name, manifest.host.version), []
    component = _package(own, member.module)
    component["description"] = " ".join(module.description.split())
    component["licenses"] = [{"license": {"name": manifest.license}}] if manifest and manifest.license else []
    if re.match(r"https?://\S+$", module.homepage):
        component["externalReferences"].insert(0, {"type": "website", "url": _url(module.homepage)})
    unique = {f"{member.module}#{part.name}@{part.version}": part for part in parts}
    component["components"] = [_without_blanks(_package(part, reference)) for reference, part in unique.items()]
    facts = {"module": member.module, "made-by": member.made_by, "root": module.root, "alias-of": member.alias_of}
    facts |= _build_facts(manifest) if manifest else {}
    component["properties"] = [{"name": f"stoker:{name}", "value": value} for name, value in facts.items() if value]
    return _without_blanks(component)


def _packages_named_by(module: Module) -> list[Package]:
    name, version, _ = PackageId.of(module.name)
    values = {change.name: change.value for change in module.changes if isinstance(change, SetVariable)}
    suffix = variable_suffix(name)
    listed = (entry.rpartition("-") for entry in values.get(f"EBEXTSLIST{suffix}", "").split(","))
    extensions = module.extensions or tuple((extension, number) for extension, _, number in listed if extension)
    own = Package(name, values.get(f"EBVERSION{suffix}", version.lstrip(".")))
    return [own, *(Package(*extension) for extension in extensions)]


def _package(package: Package, reference: str) -> Json:
    patches = [{"type": "unofficial", "diff": {"url": quote(patch.filename)}} for patch in package.patches]
    return {
        "type": "library",
        "bom-ref": reference,
        "name": package.name,
        "version": package.version,
        "purl": _purl(package),
        "externalReferences": [_source(source) for source in package.sources],
        "pedigree": {"patches": patches} if patches else {},
    }


def _purl(package: Package) -> str:
    """The package URL, which is what scanners for vulnerabilities match on."""
    source = package.sources[0] if package.sources else Input("")
    ecosystem = _ECOSYSTEMS.get(package.easyblock) or (
        "pypi" if re.search(r"//pypi\.|pythonhosted", source.url) else ""
    )
    name = package.name.lower().replace("_", "-") if ecosystem == "pypi" else package.name
    version = f"@{quote(package.version, safe='')}" if package.version else ""
    checksum = urlencode({"checksum": f"sha256:{source.sha256}"}, safe=":") if source.sha256 and not ecosystem else ""
    return f"pkg:{ecosystem or 'generic'}/{quote(name, safe='')}{version}{'?' if checksum else ''}{checksum}"


def _source(source: Input) -> Json:
    is_hash = re.fullmatch(r"[0-9a-fA-F]{64}", source.sha256)
    hashes = [{"alg": "SHA-256", "content": source.sha256}] if is_hash else []
    return _without_blanks(
        {"type": "source-distribution", "url": _url(source.url or source.filename), "hashes": hashes}
    )


def _build_facts(manifest: Manifest) -> dict[str, str]:
    return {
        "build-key": manifest.key,
        "recipe": manifest.recipe,
        "built": manifest.finished,
        "built-with": ", ".join(need.module for need in manifest.needs if need.build_only),
        "host-program": manifest.host.path if manifest.host else "",
    }


def _url(text: str) -> str:
    """Without a password, and with only the characters that the schema allows."""
    return quote(public_url(text), safe=":/?&=@+,;~#%")


def _without_blanks(record: Json) -> Json:
    return {name: value for name, value in record.items() if value}
