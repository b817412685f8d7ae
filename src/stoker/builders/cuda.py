"""What builders need to know about NVIDIA's GPUs and toolkit."""

from pathlib import Path

from stoker.builders.context import BuildContext
from stoker.builders.helpers import as_list
from stoker.errors import StokerError
from stoker.versions import version_key

# By compute capability, or its first number: the generation that is part of Kokkos's name for it.
_GPUS = {"3": "KEPLER", "5": "MAXWELL", "6": "PASCAL", "7": "VOLTA", "7.5": "TURING", "8": "AMPERE", "8.9": "ADA"}
_GPUS |= {"9": "HOPPER", "10": "BLACKWELL", "12": "BLACKWELL"}


def cuda_capabilities(context: BuildContext) -> list[str]:
    """The GPUs to build for. The site's choice goes before the recipe's."""
    of_recipe = context.spec.recipe.package.parameters.get("cuda_compute_capabilities")
    return as_list(context.spec.cuda_capabilities or context.settings.cuda_compute_capabilities or of_recipe)


def gencode_flags(capabilities: list[str]) -> list[str]:
    """What makes nvcc compile for these GPUs."""
    numbers = (capability.replace(".", "") for capability in capabilities)
    return [f"-gencode=arch=compute_{number},code=sm_{number}" for number in numbers]


def toolkit_variables(root: Path) -> dict[str, Path]:
    """What the module of a toolkit sets."""
    return dict.fromkeys(("CUDA_HOME", "CUDA_ROOT", "CUDA_PATH"), root)


def kokkos_gpu(capabilities: list[str]) -> str:
    """Kokkos is built for one kind of GPU. This is its name for the newest of these, such as AMPERE80."""
    newest = max((capability.rstrip("af") for capability in capabilities), key=version_key)
    if not (generation := _GPUS.get(newest) or _GPUS.get(newest.partition(".")[0])):
        raise StokerError(f"Kokkos has no name for the compute capability {newest}")
    return generation + newest.replace(".", "")
