"""An easystack file: recipes, each with options of its own."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import yaml

from stoker.config.choices import settings_from
from stoker.config.easybuild.standing import from_text
from stoker.config.easybuild.table import Configuration, Given, OptionError, spellings
from stoker.config.easybuild.translate import choices_from, not_honoured, refuse
from stoker.config.standing import Choice, read_config_text
from stoker.errors import InputError, did_you_mean
from stoker.report.console import warn
from stoker.settings import Settings

MAX_DEPTH = 20
_FORM = "write `easyconfigs:`, and below it `- NAME.eb`, or `- NAME.eb:` with `options:` indented further"
_NULL = "tag:yaml.org,2002:null"


class EasystackEntry(NamedTuple):
    names: list[str]
    options: list[Given]


def read_easystack(file: Path) -> list[EasystackEntry]:
    """Values are taken as written, so that a version 1.10 does not become the number 1.1."""
    top = _fields(_compose(file), file)
    listed = top.pop("easyconfigs", None)
    if not isinstance(listed, yaml.SequenceNode):
        raise _error("there is no list of easyconfigs", listed, file)
    for key, node in top.items():
        if key != "easybuild_version":
            warn(f"{file}:{node.start_mark.line + 1}: EasyBuild reads no key {key!r:.80} there, nor does stoker")
    return [EasystackEntry([name], options) for name, options in (_entry(node, file) for node in listed.value)]


def batches(entries: list[EasystackEntry]) -> list[EasystackEntry]:
    """Neighbours with the same options become one graph, which is built in parallel."""
    joined: list[EasystackEntry] = []
    for entry in entries:
        if joined and [given[:2] for given in joined[-1].options] == [given[:2] for given in entry.options]:
            joined[-1].names.extend(entry.names)
        else:
            joined.append(EasystackEntry(list(entry.names), entry.options))
    return joined


def native_batches(file: Path, choices: list[Choice]) -> list[tuple[list[str], Settings]]:
    """For `stoker build`. An entry's options are the strongest."""
    work = []
    for names, options in batches(read_easystack(file)):
        configuration = Configuration().overlaid(options)
        refuse([given for given in not_honoured(configuration) if given.option.bearing])
        work.append((names, settings_from([*choices, *choices_from(configuration)])))
    return work


def in_turn(work: Iterable[tuple[Callable[[], int], Settings]]) -> int:
    """The status of the first batch that fails. A signal ends them all."""
    status = 0
    for batch, settings in work:
        result = batch()
        status = status or result
        if result > 128 or (result and not settings.keep_going):
            return result
    return status


def _compose(file: Path) -> yaml.Node | None:
    text = read_config_text(file)
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        depth = 0
        for event in yaml.parse(text, loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise InputError(f"an easystack may nest {MAX_DEPTH} deep", file=file, hint=_FORM)
        node: yaml.Node | None = yaml.compose(text, loader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"this is not YAML: {getattr(error, 'problem', None) or getattr(error, 'reason', error)}"
        raise InputError(cause, file=file, line=mark.line + 1 if mark else None, hint=_FORM) from None
    return node


def _fields(node: yaml.Node | None, file: Path, depth: int = 0) -> dict[str, yaml.Node]:
    if node is None or node.tag == _NULL:
        return {}
    if not isinstance(node, yaml.MappingNode) or depth > MAX_DEPTH:
        raise _error("expected `name: value` here", node, file)
    fields: dict[str, yaml.Node] = {}
    merged: dict[str, yaml.Node] = {}
    for key, value in node.value:
        if (name := _text(key, file)) in fields or (name == "<<" and merged):
            raise _error(f"{name!r:.80} is there twice", key, file)
        if name == "<<":
            merged = _fields(value, file, depth + 1)
        else:
            fields[name] = value
    return merged | fields


def _entry(node: yaml.Node, file: Path) -> tuple[str, list[Given]]:
    fields = {_text(node, file): None} if isinstance(node, yaml.ScalarNode) else _fields(node, file)
    if len(fields) != 1 or not all(fields):
        raise _error("an entry must name one recipe", node, file)
    ((name, below),) = fields.items()
    details = _fields(below, file)
    for key in details.keys() - {"options"}:
        raise _error(f"an entry has no key {key!r:.80}", details[key], file, did_you_mean(key, ["options"]))
    options = [_option(key, value, file) for key, value in _fields(details.get("options"), file).items()]
    return name.removesuffix(".eb") + ".eb", options


def _option(key: str, node: yaml.Node, file: Path) -> Given:
    origin = f"{file}:{node.start_mark.line + 1}"
    letters = {option.letter: (option, True) for option, _ in spellings().values() if option.letter}
    option, enabled = spellings().get(key.lower()) or letters.get(key) or (None, True)
    if option is None or option.name in ("easystack", "configfiles", "ignoreconfigfiles"):
        raise OptionError(f"{origin}: an entry has no option {key!r:.80}", hint=did_you_mean(key, spellings()))
    texts = [_text(item, file) for item in (node.value if isinstance(node, yaml.SequenceNode) else [node])]
    if option.kind == "repeated":
        return Given(option, tuple(texts), "C", origin)
    text = ("," if option.kind == "list" else ":").join(texts)
    given = from_text(option, "true" if node.tag == _NULL and option.kind == "flag" else text, "C", origin)
    return given if enabled else given._replace(value=given.value is False)


def _text(node: yaml.Node, file: Path) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise _error("expected a single value here", node, file)
    return "" if node.tag == _NULL else str(node.value)


def _error(cause: str, node: yaml.Node | None, file: Path, hint: str | None = None) -> InputError:
    return InputError(cause, file=file, line=node.start_mark.line + 1 if node else 1, hint=hint or _FORM)
