"""What programs may rely on, as docs/architecture.md lists it: names, each with its options or parameters."""

import argparse
import inspect
import pkgutil
from importlib import import_module

from stoker.builders import generic
from stoker.cli.dispatch import command_names, command_parser
from stoker.config.easybuild.table import eb_options
from stoker.recipe.easyblocks import easyblock_names

MODULES = ("stoker.actions", "stoker.builders.context", "stoker.modules.model")
NAMES = (
    "builders.base.Builder",
    "builders.helpers.exists",
    "builders.helpers.matches",
    "errors.StokerError",
    "errors.InputError",
    *(f"builders.generic.configure_make.ConfigureMake.{step}_options" for step in ("configure", "build", "install")),
)


def options():
    found = {"stoker eb": sorted(name for name, option in eb_options().items() if option.use != "refused")}
    pending = [(f"stoker {name}", command_parser(name)) for name in command_names() if name != "eb"]
    for name, parser in pending:
        found[name] = sorted(parser._option_string_actions)
        for action in parser._actions:
            if isinstance(action, argparse._SubParsersAction):
                pending += [(f"{name} {word}", below) for word, below in action.choices.items()]
    return found


def python_names():
    found = {}
    for name in NAMES:
        found |= members(pkgutil.resolve_name(f"stoker.{name}"), f"stoker.{name}")
    for name in MODULES:
        for member, value in vars(import_module(name)).items():
            if member[0] != "_" and (getattr(value, "__module__", None) == name or member.isupper()):
                found |= members(value, f"{name}.{member}")
    for module in pkgutil.iter_modules(generic.__path__, f"{generic.__name__}."):
        for name, kind in inspect.getmembers(import_module(module.name), inspect.isclass):
            if kind.__module__ == module.name and name in easyblock_names():
                found[f"{module.name}.{name}"] = []
    return found


def members(value, name):
    has_signature = inspect.isfunction(value) or (inspect.isclass(value) and hasattr(value, "__struct_fields__"))
    yield name, list(inspect.signature(value).parameters) if has_signature else []
    for member, below in vars(value).items() if inspect.isclass(value) else ():
        if member[0] != "_" and member not in getattr(value, "__struct_fields__", ()):
            yield from members(getattr(below, "__func__", below), f"{name}.{member}")
