import json
import os
import signal

import pytest

from tests.helpers import wait_until
from tests.schedule.slurm.conftest import ask

ON_SLURM = ("--backend", "slurm", "--job-cores", 2)


def stalling(site, name):
    wait = f"timeout 200 sh -c 'until [ -e {site.root}/go ]; do sleep .1; done'"
    return site.script(name, f"touch {site.root}/stalled", wait)


def status(site, *words):
    done = site.stoker("status", "--json", *words)
    return {job["name"]: job for job in json.loads(done.stdout)["jobs"]}


def test_a_diamond_with_a_failure_ends_as_it_does_locally(cluster):
    cluster.script("base", "echo $SLURM_JOB_ID %(parallel)s > job")
    cluster.script("left", "echo 'fatal error: zlib.h: No such file or directory' && false", needs=["base"])
    cluster.script("right", needs=["base"])
    cluster.script("top", needs=["left", "right"])
    last = cluster.script("last", needs=["top"])
    done = cluster.build(last, *ON_SLURM, "--keep-env", "SLURM_JOB_ID", "--json", status=1)
    job, cores = (cluster.installed("base") / "job").read_text().split()
    assert (job.isdigit(), cores) == (True, "2")
    assert "zlib.h" in done.stderr
    cluster.prefix = cluster.root / "prefix-local"
    locally = cluster.build(last, "--json", status=1)

    def outcomes(done):
        steps = json.loads(done.stdout)["steps"]
        return {
            step["module"]: (step["state"], step.get("phase"), step["state"] == "skipped" and step["cause"])
            for step in steps
        }

    assert outcomes(done) == outcomes(locally)
    assert [state for state, *_ in outcomes(done).values()].count("skipped") == 2


def test_an_os_package_is_looked_for_on_the_node_too(cluster, monkeypatch):
    program = cluster.root / "bin/rare-tool"
    program.parent.mkdir()
    program.touch(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    cluster.script("remover", f"rm {program}")
    done = cluster.build(cluster.script("a", needs=["remover"], osdependencies=["rare-tool"]), *ON_SLURM, status=1)
    assert "this machine lacks the OS package rare-tool" in done.stdout
    assert cluster.installed("remover").is_dir()


def test_status_finds_a_detached_run(cluster):
    stalling(cluster, "a")
    cluster.build(cluster.script("b", needs=["a"]), *ON_SLURM, "--detach", "--job-time", "30")
    wait_until((cluster.root / "stalled").exists)
    jobs = status(cluster)
    assert {name: job["state"] for name, job in jobs.items()} == {"a/1.0": "running", "b/1.0": "pending"}
    asked = ask(cluster, "squeue", "-ho", "%j %C %l %E", "-j", jobs["b/1.0"]["job"])
    assert asked.startswith(f"b/1.0 2 30:00 afterok:{jobs['a/1.0']['job']}")
    (cluster.root / "go").touch()
    assert {job["state"] for job in status(cluster, "--wait").values()} == {"passed"}
    assert cluster.module_file("b").exists()


def test_ctrl_c_cancels_the_jobs(cluster):
    stalling(cluster, "a")
    build = cluster.start(cluster.script("b", needs=["a"]), *ON_SLURM)
    wait_until((cluster.root / "stalled").exists)
    build.send_signal(signal.SIGINT)
    assert build.wait(120) == 130
    assert "2 cancelled" in build.stdout.read()
    assert ask(cluster, "squeue", "-h", "--name=a/1.0,b/1.0") == ""
    assert not cluster.installed("a").exists()


def test_a_killed_job_is_explained_as_such(cluster):
    cluster.build(stalling(cluster, "a"), *ON_SLURM, "--detach")
    wait_until((cluster.root / "stalled").exists)
    ask(cluster, "scancel", status(cluster)["a/1.0"]["job"])
    job = status(cluster, "--wait")["a/1.0"]
    assert (job["state"], job["cause"]) == ("cancelled", f"its job {job['job']} was cancelled in Slurm")


@pytest.mark.slow
def test_a_job_that_runs_out_of_time_is_explained_as_such(cluster):
    done = cluster.build(stalling(cluster, "a"), *ON_SLURM, "--job-time", "1", status=1)
    assert "a/1.0 failed in post-install: its job" in done.stdout
    assert "ran out of time" in done.stdout
    assert not cluster.installed("a").exists()


def test_a_job_that_slurm_refuses_leaves_none_behind(cluster):
    done = cluster.build(cluster.script("a"), "--backend", "slurm", "--slurm-options=-p nowhere", status=1)
    assert "Slurm refused a/1.0" in done.stderr
    assert "partition" in done.stderr
