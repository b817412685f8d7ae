"""What a port has written, as `--json` shows it."""

from typing import Literal

from msgspec import Struct


class PatchTrial(Struct, frozen=True):
    patch: str
    state: Literal["applies", "already upstream", "fails"]
    why: str = ""


class WrittenRecipe(Struct, rename={"origin": "from"}):
    file: str
    origin: str
    module: str
    requested: bool
    notes: list[str]
    patches: list[PatchTrial]
    diff: str
