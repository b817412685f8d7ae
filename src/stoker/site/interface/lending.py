"""Lists and dicts whose changing in place would steer EasyBuild, but not stoker."""

from copy import deepcopy
from typing import Any, NamedTuple

from stoker.site.interface import errors
from stoker.site.interface.errors import NotOffered, Place, place_now


class Loan(NamedTuple):
    value: Any
    original: Any
    place: Place


_loans: dict[str, Loan] = {}


def lend(what: str, value: Any) -> Any:
    if not isinstance(value, list | dict):
        return value
    note_changes()
    same = what in _loans and _loans[what].original == value
    _loans[what] = Loan(_loans[what].value if same else deepcopy(value), deepcopy(value), place_now())
    return _loans[what].value


def note_changes() -> None:
    for what, loan in list(_loans.items()):
        if loan.value != loan.original:
            errors.raised.append(NotOffered(f"{what} for changing in place", loan.place))
            del _loans[what]
