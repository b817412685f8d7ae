"""A recipe as bytes, for the index. Pickle keeps tuples apart from lists, as recipes do."""

import io
import pickle
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from stoker.recipe import model
from stoker.recipe.model import Recipe

_CLASSES = [kind for kind in vars(model).values() if isinstance(kind, type) and kind.__module__ == model.__name__]
# msgspec pickles keyword-only classes through a function of its own, whose name differs between its versions.
_REBUILD: Any = model.Part(name="", version="", easyblock="", parameters={}, templates={}).__reduce__()[0]
_PICKLED = {(maker.__module__, maker.__name__): maker for maker in (_REBUILD, *_CLASSES)}


class _RecipeUnpickler(pickle.Unpickler):
    """It makes nothing but the model's classes."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _PICKLED:
            raise pickle.UnpicklingError(f"{module}.{name} is no part of a recipe")
        return _PICKLED[module, name]


def pack(recipe: Recipe) -> bytes:
    """Without its dialect, which is the same for all."""
    return pickle.dumps(replace(recipe, dialect=model.STANDARD), protocol=5)


def unpack(data: bytes) -> Recipe | None:
    with suppress(pickle.UnpicklingError, EOFError, TypeError, ValueError, AttributeError):
        recipe = _RecipeUnpickler(io.BytesIO(data)).load()
        return recipe if isinstance(recipe, Recipe) else None
    return None
