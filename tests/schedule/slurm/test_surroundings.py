"""A real Slurm behind wrappers that give it a big site's limits and time-outs."""

import json
import os
import shutil

import pytest

from stoker.schedule.slurm import environment, reasons
from tests.schedule.slurm.conftest import ask

ON_SLURM = ("--backend", "slurm", "--job-cores", 1)
TIMED_OUT = "echo 'error: Socket timed out on send/recv operation' >&2; exit 1"


@pytest.fixture
def wrap(site, monkeypatch):
    """Puts a script before one of Slurm's programs, which is $real in it."""
    (folder := site.root / "bin").mkdir()
    path = os.environ["PATH"]
    monkeypatch.setenv("PATH", f"{folder}:{path}")

    def wrap(program, script):
        real = shutil.which(program, path=path)
        (folder / program).write_text(f'#!/bin/sh\nreal={real} root={site.root}\n{script}\nexec $real "$@"\n')
        (folder / program).chmod(0o755)

    return wrap


def test_each_call_names_the_cluster_that_took_the_job(site, wrap):
    wrap("sbatch", 'echo "sbatch $*" >> $root/calls; echo "47;far"; exit')
    for program in ("scontrol", "scancel"):
        wrap(program, f'echo "{program} $*" >> $root/calls; exit')
    wrap("squeue", 'echo "squeue $*" >> $root/calls; grep -q scancel $root/calls || echo "47|PENDING|None"; exit')
    site.script("low")
    site.build(site.script("top", needs=["low"]), *ON_SLURM, "--detach", "--slurm-options=-M far,near")
    site.stoker("status", "--cancel")
    first, *others = (site.root / "calls").read_text().splitlines()
    assert "-M far,near" in first
    assert {line.split()[0] for line in others} == {"sbatch", "scontrol", "squeue", "scancel"}
    assert all("--clusters=far" in line.split() for line in others)


def test_a_profile_does_not_hide_a_job(cluster, monkeypatch):
    for name in ("SQUEUE_ACCOUNT", "SQUEUE_PARTITION", "SQUEUE_NAMES"):
        monkeypatch.setenv(name, "other")
    assert cluster.states(cluster.script("a", "sleep 2"), *ON_SLURM) == {"a/1.0": "passed"}


def test_a_job_inherits_nothing_of_the_allocation_that_submits_it(monkeypatch):
    outer = {"SLURM_JOB_ID": "5", "SLURM_MEM_PER_CPU": "1", "SLURM_CPU_BIND": "x", "CUDA_VISIBLE_DEVICES": "3"}
    site = {"SLURM_CONF": "/c", "SBATCH_ACCOUNT": "ours", "SLURM_MPI_TYPE": "pmix"}
    monkeypatch.setattr(os, "environ", outer | site)
    assert environment.for_submitting() == site


def test_a_profile_does_not_change_what_the_srun_of_a_job_does(monkeypatch):
    unfit = {"SLURM_EXPORT_ENV": "NONE", "SLURM_GPUS": "1", "SLURM_LABELIO": "1", "SRUN_CPUS_PER_TASK": "9"}
    tuning = {"SLURM_HINT": "nomultithread", "SBATCH_WAIT_ALL_NODES": "1"}
    monkeypatch.setattr(os, "environ", unfit | tuning)
    assert environment.for_submitting() == tuning


def test_the_users_options_undo_neither_the_order_nor_the_output(cluster):
    earlier = ask(cluster, "sbatch", "--parsable", "--output=/dev/null", "--wrap=true")
    cluster.script("low", "sleep 1")
    options = f"--slurm-options=-d afterok:{earlier} -o {cluster.root}/elsewhere"
    assert set(cluster.states(cluster.script("top", needs=["low"]), *ON_SLURM, options).values()) == {"passed"}
    assert not (cluster.root / "elsewhere").exists()


@pytest.mark.parametrize(("options", "cause"), [("--comment=it's", "quotation"), ("-p a --wait", "hold --wait")])
def test_options_that_cannot_work_are_refused(site, wrap, options, cause):
    wrap("sbatch", "exit 1")
    assert cause in site.build(site.script("a"), *ON_SLURM, f"--slurm-options={options}", status=2).stderr


def test_a_job_whose_number_is_not_told_is_not_left_behind(cluster, wrap):
    wrap("sbatch", 'exec $real "$@" > /dev/null')
    assert "no job's number" in cluster.build(cluster.script("a"), *ON_SLURM, status=1).stderr
    assert ask(cluster, "squeue", "-h") == ""


def test_an_unusual_reason_to_wait_is_told(cluster, wrap):
    reason = "Nodes required for job are DOWN, DRAINED or reserved for jobs in higher priority partitions"
    wrap("squeue", f"""if mkdir $root/once 2> /dev/null; then $real "$@" | sed 's/|.*/|PENDING|{reason}/'; exit; fi""")
    assert reason in cluster.build(cluster.script("a"), *ON_SLURM).stdout


def test_a_job_that_can_never_start_fails_and_leaves_the_queue(cluster):
    ask(cluster, "scontrol", "create", "PartitionName=short", "Nodes=node1", "MaxTime=10")
    cluster.script("low")
    words = (cluster.script("top", needs=["low"]), *ON_SLURM, "--job-time=60", "--slurm-options=-p short", "--json")
    low, top = json.loads(cluster.build(*words, status=1).stdout)["steps"]
    assert (low["state"], "MaxTime" in low["cause"], top["state"]) == ("failed", True, "skipped")
    assert ask(cluster, "squeue", "-h") == ""
    assert "MaxTime" in cluster.stoker("status").stdout


@pytest.mark.parametrize("reason", ["Resources", "QOSMaxCpuPerUserLimit", "AssocMaxJobsLimit", "QOSGrpCpuLimit"])
def test_a_limit_that_other_jobs_use_up_is_waited_for(reason):
    assert reasons.why_never(reason) is None
    assert reasons.why_never("QOSMaxWallDurationPerJobLimit")
    assert reasons.why_never("Job's account not permitted to use this partition (main allows a not b)")


def test_with_a_limit_on_submitted_jobs_the_rest_follows(cluster, wrap):
    refusal = "echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1"
    wrap("sbatch", f'[ "$(squeue -h | wc -l)" -lt 2 ] || {{ {refusal}; }}')
    cluster.script("a")
    cluster.script("b", "false")
    cluster.script("c", needs=["a"])
    cluster.script("d", needs=["b"])
    states = cluster.states(cluster.script("e", needs=["c"]), "d-1.0.eb", "b-1.0.eb", *ON_SLURM, status=1)
    assert states == {"a/1.0": "passed", "b/1.0": "failed", "c/1.0": "passed", "d/1.0": "skipped", "e/1.0": "passed"}


def test_a_limit_that_an_empty_queue_does_not_lift_is_an_error(cluster, wrap):
    wrap("sbatch", "echo 'sbatch: error: AssocMaxSubmitJobLimit' >&2; exit 1")
    assert "AssocMaxSubmitJobLimit" in cluster.build(cluster.script("a"), *ON_SLURM, status=1).stderr


def test_answers_that_get_lost_cost_no_job_and_leave_none(cluster, wrap):
    for program in ("sbatch", "scontrol", "squeue"):
        wrap(program, f'if mkdir $root/{program}-once 2> /dev/null; then $real "$@" > /dev/null; {TIMED_OUT}; fi')
    assert cluster.states(cluster.script("a"), *ON_SLURM) == {"a/1.0": "passed"}
    assert ask(cluster, "squeue", "-h") == ""
