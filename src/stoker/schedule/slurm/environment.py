"""The variables that Slurm's programs get. Many of them stand for options, which would change what stoker asks."""

import os

_KEPT = {"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT"}
_OF_A_PROFILE = {"SLURM_CLUSTERS", "SLURM_MPI_TYPE", "SLURM_ACCOUNT", "SLURM_PARTITION", "SLURM_QOS"}
_OF_AN_ALLOCATION = ("SLURM_", "SLURMD_", "SRUN_", "PMI_", "PMIX_")
_DEVICES = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"}
# These would make several jobs of one, wait for it, or keep the environment from it.
_UNFIT = {"SBATCH_ARRAY_INX", "SBATCH_WAIT", "SBATCH_GET_USER_ENV", "SBATCH_ERROR", "SBATCH_INPUT"}


def for_queries() -> dict[str, str]:
    """SQUEUE_ACCOUNT would hide live jobs, and SCANCEL_STATE would spare them."""
    filters = ("SLURM_", "SQUEUE_", "SCANCEL_", "SCONTROL_")
    return {name: value for name, value in os.environ.items() if name in _KEPT or not name.startswith(filters)}


def for_submitting() -> dict[str, str]:
    """A job inherits these. What describes the allocation that stoker itself runs in would mislead its `srun`."""
    inside = "SLURM_JOB_ID" in os.environ

    def is_fit(name: str) -> bool:
        if name in _KEPT or name in _OF_A_PROFILE:
            return True
        if name in _UNFIT or name.startswith("SLURM_MEM_PER_"):
            return False
        return not (inside and (name.startswith(_OF_AN_ALLOCATION) or name in _DEVICES))

    return {name: value for name, value in os.environ.items() if is_fit(name)}
