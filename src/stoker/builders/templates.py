"""The templates whose values only a running build knows."""

from stoker.builders.context import BuildContext, loaded_mpi
from stoker.builders.cuda import cuda_capabilities
from stoker.builders.helpers import as_list
from stoker.recipe.templates import dependency_templates, templates_in

_HINTS = {
    "cuda_": "name the GPUs to build for, as in --cuda-compute-capabilities 8.0,9.0",
    "cudaver": "add CUDA to the dependencies",
    "amdgcn_": "set amdgcn_capabilities in the recipe, or give --amdgcn-capabilities",
    "mpi_cmd_prefix": "it needs an MPI library in the toolchain or among the dependencies",
}


def build_templates(context: BuildContext) -> dict[str, str]:
    stand_ins = ((loaded.name, loaded.version) for loaded in context.loaded.values() if loaded.is_host)
    own = as_list(context.spec.recipe.package.parameters.get("amdgcn_capabilities"))
    amdgcn = list(context.settings.amdgcn_capabilities) or own
    scope = {
        **dependency_templates(_of_this_round(context)),
        **dependency_templates(stand_ins),
        **_cuda_templates(cuda_capabilities(context)),
        **(_amdgcn_templates(amdgcn) if amdgcn else {}),
        "sysroot": str(context.settings.sysroot or ""),
        "software_commit": "",
        "rpath_enabled": str(context.settings.rpath).lower(),
    }
    if mpi := loaded_mpi(context):
        scope["mpi_cmd_prefix"] = mpi.launch(1)
    return scope


def _of_this_round(context: BuildContext) -> list[tuple[str, str]]:
    varied = context.spec.recipe.package.parameters.get("multi_deps") or ()
    return [(name, context.loaded[name].version) for name in varied if name in context.loaded]


def _cuda_templates(capabilities: list[str]) -> dict[str, str]:
    if not capabilities:
        return {}
    numbers = [capability.replace(".", "") for capability in capabilities]
    targets = [f"sm_{number}" for number in numbers]
    return {
        "cuda_compute_capabilities": ",".join(capabilities),
        "cuda_cc_cmake": ";".join(numbers),
        "cuda_cc_nvhpc": ",".join(f"cc{number}" for number in numbers),
        "cuda_cc_space_sep": " ".join(capabilities),
        "cuda_cc_space_sep_no_period": " ".join(numbers),
        "cuda_cc_semicolon_sep": ";".join(capabilities),
        "cuda_int_comma_sep": ",".join(numbers),
        "cuda_int_space_sep": " ".join(numbers),
        "cuda_int_semicolon_sep": ";".join(numbers),
        "cuda_sm_comma_sep": ",".join(targets),
        "cuda_sm_space_sep": " ".join(targets),
    }


def _amdgcn_templates(capabilities: list[str]) -> dict[str, str]:
    return {
        "amdgcn_capabilities": ",".join(capabilities),
        "amdgcn_cc_space_sep": " ".join(capabilities),
        "amdgcn_cc_semicolon_sep": ";".join(capabilities),
    }


def hint_for_unset(command: str) -> tuple[str, str] | None:
    """A template that is left in a command because a setting is missing, and how to give it a value."""
    left = templates_in(command) if "%(" in command else ()
    return next(((name, hint) for name in left for start, hint in _HINTS.items() if name.startswith(start)), None)
