"""What builders need to know about NVIDIA's GPUs and toolkit."""

from pathlib import Path

from stoker.builders.context import BuildContext
from stoker.builders.helpers import as_list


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
