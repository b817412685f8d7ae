"""What Slurm's states and reasons mean for a job, in words."""

import re

ENDINGS = {
    "TIMEOUT": ("ran out of time", "give it more with --job-time, or with the job's `timeout`"),
    "DEADLINE": ("passed its deadline", "submit it again"),
    "OUT_OF_MEMORY": ("ran out of memory", "ask for more with --slurm-options=--mem=SIZE, or lower --job-cores"),
    "NODE_FAIL": ("lost its node", "submit it again"),
    "BOOT_FAIL": ("lost its node", "submit it again"),
    "PREEMPTED": ("was preempted", "submit it again"),
    "CANCELLED": ("was cancelled in Slurm", "submit it again"),
    "FAILED": ("was killed, or could not start stoker", "see its output; the nodes must see stoker and the prefix"),
    "UNSTARTED": ("left no trace: it was cancelled, or could not write here", "submit it again"),
    "COMPLETED": ("ended without a result", "the nodes must share the log folder with this machine"),
}
# Slurm forgets a job minutes after its end, and these are what it leaves in the job's output.
_TRACES = (
    ("TIMEOUT", "DUE TO TIME LIMIT"),
    ("OUT_OF_MEMORY", r"oom[-_]kill|Exceeded job memory limit"),
    ("NODE_FAIL", "DUE TO NODE FAILURE"),
    ("PREEMPTED", "DUE TO PREEMPTION"),
    ("CANCELLED", " CANCELLED AT "),
)
_LESS = "ask for less with --job-cores, --job-time or --slurm-options, or in the pipeline's job"
_ELSEWHERE = "name another partition, account or QOS with --slurm-options"
_HOPELESS = (
    ("PartitionTimeLimit", "it asks for more time than the partition's MaxTime", _LESS),
    ("PartitionNodeLimit", "it asks for a number of nodes that the partition does not allow", _LESS),
    ("PartitionConfig|BadConstraints|MaxMemPerLimit", "no node of the partition has what it asks for", _LESS),
    (r"(QOS|Assoc)Max\w+Per(Job|Node)(Limit)?", "it asks for more than its account or QOS allows one job", _LESS),
    (r"QOSMin\w+", "it asks for less than its QOS demands", _ELSEWHERE),
    ("Invalid(Account|QOS)|(Account|QOS)NotAllowed", "its account or QOS may not run there", _ELSEWHERE),
    (".* permitted to use this partition.*", "its account, QOS or group may not run there", _ELSEWHERE),
)
ORDINARY_WAITS = frozenset({"None", "Priority", "Resources", "Dependency", "BeginTime", "Prolog"})


def state_in(output: str) -> str | None:
    return next((state for state, trace in _TRACES if re.search(trace, output)), None)


def why_never(reason: str) -> str | None:
    """Slurm accepts some jobs that break a limit, and lets them wait for good."""
    for pattern, why, hint in _HOPELESS:
        if re.fullmatch(pattern, reason):
            return f"can never start: {why} ({reason})\n  hint: {hint}"
    return None
