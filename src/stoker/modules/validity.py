"""What no module tool can hand to a shell as text."""

import re

from stoker.errors import InputError
from stoker.modules.calls import VARIABLE
from stoker.modules.model import Module, SetVariable

_ALIAS = re.compile(r"[\w.:@%+,][\w.:@%+,-]*")


def check(module: Module) -> None:
    """Raises InputError. Module tools paste names into commands unquoted."""
    for change in module.changes:
        if not VARIABLE.fullmatch(change.name):
            hint = "use letters, digits and underscores, and no digit first"
            raise InputError(f"module {module.name}: {change.name!r} is not a valid name for a variable", hint=hint)
        if isinstance(change, SetVariable):
            if "\0" in "".join(change.pieces(str, str)):
                raise InputError(f"module {module.name}: the value of {change.name} holds a NUL character")
        elif not change.separator or re.search(r"[\0\n\r]", change.path + change.separator):
            raise InputError(f"module {module.name}: {change.path!r} can't be an entry of {change.name}")
    for name, command in module.aliases.items():
        if not _ALIAS.fullmatch(name) or "\0" in command:
            raise InputError(f"module {module.name}: {name!r} = {command!r} is not a valid shell alias")
