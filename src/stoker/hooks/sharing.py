"""Under EasyBuild all hooks of a run share the variables of their file. Here builds pass them on through a file."""

import os
import pickle
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

from stoker.hooks.file import HooksFile
from stoker.system.atomic import replace_file
from stoker.system.lock import hold

_PROTOCOL = 4  # `eb` reads it too, with a Python that may be older


class _OwnDataOnly(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if type(value).__module__.partition(".")[0] == "stoker":
            raise pickle.PicklingError("it belongs to one build")
        return NotImplemented


def _packed(value: object) -> bytes | None:
    try:
        _OwnDataOnly(buffer := BytesIO(), _PROTOCOL).dump(value)
    except Exception:  # a site's class may raise anything
        return None
    return buffer.getvalue()


class SharedGlobals:
    """The file lies in a folder that only this user can enter. It has None for what could not be passed on."""

    def __init__(self, path: str) -> None:
        self._path = Path(path)

    @contextmanager
    def locked(self) -> Iterator[None]:
        with hold(lock_of(str(self._path))):
            yield

    def load(self, file: HooksFile, only: Collection[str] | None = None) -> list[str]:
        """Answers with the names that could not be passed on."""
        stored = {
            place: data for place, data in self._stored().items() if only is None or place.partition(":")[2] in only
        }
        file.put({place: pickle.loads(data) for place, data in stored.items() if data})
        return [place.partition(":")[2] for place, data in stored.items() if data is None]

    def save(self, file: HooksFile, places: Collection[str]) -> None:
        if places:
            values = file.values()
            new = {place: _packed(values[place]) for place in places if place in values}
            replace_file(self._path, pickle.dumps(self._stored() | new, _PROTOCOL), 0o600)

    def _stored(self) -> dict[str, bytes | None]:
        return pickle.loads(self._path.read_bytes()) if os.path.exists(self._path) else {}


def lock_of(path: str) -> Path:
    return Path(f"{path}.lock")
