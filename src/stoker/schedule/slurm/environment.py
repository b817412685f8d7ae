"""The variables that Slurm's programs get. Many of them stand for options, which would change what stoker asks."""

import os
import re

_TO_CONNECT = {"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_SACK_SOCKET"}
_OF_A_PROFILE = {"SLURM_CLUSTERS", "SLURM_MPI_TYPE", "SLURM_ACCOUNT", "SLURM_PARTITION", "SLURM_QOS"}
_OF_AN_ALLOCATION = ("SLURM_", "SLURMD_", "SRUN_", "PMI_", "PMIX_")
_DEVICES = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"}
# What a job gets, its environment and where its output goes are stoker's to say, also for the job's own `srun`.
_UNFIT = (
    r"STOKER_GITHUB_TOKEN"  # all is fetched before a job is submitted
    r"|SBATCH_(ARRAY_INX|WAIT|GET_USER_ENV|ERROR|INPUT)"
    r"|S(LURM|RUN)_(EXPORT_ENV|LABELIO|STD(IN|OUT|ERR)MODE|ERROR|INPUT|OUTPUT|WORKING_DIR|REMOTE_CWD|TIMELIMIT"
    r"|NNODES|NPROCS|GRES|(NTASKS|GPUS|CPUS_PER|MEM_PER|TRES_PER)\w*)"
)


def for_queries() -> dict[str, str]:
    """SQUEUE_ACCOUNT would hide live jobs, and SCANCEL_STATE would spare them."""
    filters = ("SLURM_", "SQUEUE_", "SCANCEL_", "SCONTROL_")
    return {name: value for name, value in os.environ.items() if name in _TO_CONNECT or not name.startswith(filters)}


def for_submitting() -> dict[str, str]:
    """A job inherits these. What describes the allocation that stoker itself runs in would mislead its `srun`."""
    inside = "SLURM_JOB_ID" in os.environ or "SLURM_JOBID" in os.environ

    def is_fit(name: str) -> bool:
        if name in _TO_CONNECT or name in _OF_A_PROFILE:
            return True
        return not (re.fullmatch(_UNFIT, name) or (inside and (name.startswith(_OF_AN_ALLOCATION) or name in _DEVICES)))

    return {name: value for name, value in os.environ.items() if is_fit(name)}
