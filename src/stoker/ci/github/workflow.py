"""The GitHub Actions workflow of a pipeline.

It has a stage for each depth of the graph. A short job asks the cache which of the stage's jobs are missing, and only
those get a runner. Each runner hands on, as an artifact, what it added to the cache and to the test history.
"""

import json
import posixpath
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from stoker.ci.github.matrix import stages
from stoker.ci.github.places import RUNNER, JobPlaces, step_id
from stoker.ci.model import GitHubSettings, Job, Pipeline
from stoker.system.text import read_text

CHECKOUT = "actions/checkout@v7"
RESTORE_CACHE, SAVE_CACHE = "actions/cache/restore@v6", "actions/cache/save@v6"
UPLOAD, DOWNLOAD = "actions/upload-artifact@v7", "actions/download-artifact@v8"

CACHE = ".stoker/cache"
HISTORY = ".stoker/history.db"
NEW_RUNS = f"{CACHE}/runs"  # exports of the history, on their way to the next stage
BEGAN = ".stoker/began"
REPORT = ".stoker/report.html"
WHEEL = ".github/stoker-*.whl"
PREFIX = "~/.local/stoker"
GOES_ON = "!cancelled()"
SOME_FAILED = "contains(needs.*.result, 'failure') || contains(needs.*.result, 'cancelled')"
MARK = "# Settings: "
# Without git, a checkout is a mere download; without zstd, actions/cache does not find what other jobs have saved.
PREPARE_CONTAINER = """\
if ! { command -v git && command -v zstd && python3 -c 'import ensurepip'; }; then
  if command -v apt-get; then apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y git zstd python3-venv
  elif command -v dnf; then dnf install -y git zstd python3
  else echo "::error::the container needs git, zstd and Python with venv"; exit 1; fi
fi
git config --global --add safe.directory "$GITHUB_WORKSPACE\""""
WITHOUT_PIPX = """\
for python in python3 python3.14 python3.13 python3.12 python3.11 ''; do
  "${python:?stoker needs Python 3.11 or later; add a set-up step for it}" -c 'import tomllib' 2> /dev/null && break
done
"$python" -m venv "$RUNNER_TEMP/stoker"
"$RUNNER_TEMP/stoker/bin/pip" install "$REQUIREMENT"
mkdir -p "$RUNNER_TEMP/stoker/only" && ln -sf ../bin/stoker "$RUNNER_TEMP/stoker/only/"
echo "$RUNNER_TEMP/stoker/only" >> "$GITHUB_PATH\""""

Table = dict[str, Any]


def workflow(pipeline: Pipeline, file: str, requirement: str) -> str:
    """`file` is the pipeline's path in the repository. No name from the pipeline is ever pasted into a command."""
    jobs: Table = {}
    all_stages, places, usual = stages(pipeline), JobPlaces(pipeline), pipeline.github
    for stage, members in enumerate(all_stages, 1):
        jobs[f"find-{stage}"] = _find_job(stage, len(all_stages), file, usual)
        jobs[f"stage-{stage}"] = _run_job(stage, members, file, places)
    end = len(all_stages) + 1
    steps = [*_start(usual), *_gather(end)]
    jobs["keep"] = {"name": "keep the cache", **_before(end), **_where(usual), "steps": steps}
    jobs["result"] = _result_job(list(jobs), usual)
    document = {
        "name": pipeline.name.replace("${{", "$ {{"),
        "on": {"push": None, "pull_request": None},
        "permissions": {"contents": "read"},
        "env": {"STOKER_CACHE": CACHE, "STOKER_HISTORY": HISTORY, "REQUIREMENT": requirement},
        "defaults": {"run": {"shell": "bash"}},  # in a container it would be sh
        "jobs": jobs,
    }
    text = yaml.dump(document, Dumper=_Dumper, sort_keys=False, width=1000, allow_unicode=True)
    mark = f"{MARK}{found}\n" if (found := _settings_hash(pipeline)) else ""
    return f"# Written by `stoker ci github`.\n{mark}{text}"


def _settings_hash(pipeline: Pipeline) -> str:
    """Of what the workflow's text must hold; the rest reaches it through the matrix. Empty if there is nothing."""
    places, usual = JobPlaces(pipeline), pipeline.github
    if not (places.is_used or usual != GitHubSettings() or any(job.allow_failure for job in pipeline.jobs.values())):
        return ""
    steps = [list(_steps_of(members, places)) for members in stages(pipeline)]
    own = {stage: each for stage, each in enumerate(steps) if each}
    return step_id({"runner": usual.runner, "container": usual.container, "setup": usual.setup, "own": own})


def is_outdated(pipeline: Pipeline, repository: Path, file: str) -> bool:
    """Whether the repository's workflow would run a job without its set-up, or in another place."""
    marks = [
        re.findall(rf"(?m)^{MARK}(\w+)", text) or [""] for text in _workflows(repository) if _question(file) in text
    ]
    return bool(marks) and [_settings_hash(pipeline)] not in marks


def _workflows(repository: Path) -> list[str]:
    return [read_text(path, "the workflow", 2**24) for path in repository.glob(".github/workflows/*.y*ml")]


def requirement_from_variable(own: str | None) -> str:
    """A pull request from a fork may not see the repository's variables, so this stoker's `own` source stands in."""
    return _expression("vars.STOKER_REQUIREMENT" + (f" || {_quoted(own)}" if own else ""))


def stage_count(repository: Path, file: str) -> int | None:
    """How many stages the pipeline's workflow has, as it is written in the repository."""
    question = re.escape(_question(file)) + r" (\d{1,9})\b"
    texts = _workflows(repository)
    return max((int(stage) for text in texts for stage in re.findall(question, text)), default=None)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, "" if tag.endswith(":null") else value, "|" if "\n" in value else style)


def _expression(text: str) -> str:
    return "${{ " + text + " }}"


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _before(stage: int) -> Table:
    """What a job says that waits for the earlier stages, however they end."""
    needs = [f"{kind}-{n}" for n in range(1, stage) for kind in ("find", "stage")]  # a failed `find` skips its stage
    return {"needs": needs, "if": _expression(GOES_ON)} if stage > 1 else {}


def _checkout() -> Table:
    return {"uses": CHECKOUT, "with": {"fetch-depth": 0}}  # `changed` compares with earlier commits


def _install() -> Table:
    """Never by its bare name: stoker is not on PyPI, so that would run whatever a stranger has put there."""
    unset = "no source for stoker; write this workflow again with --install"
    run = [
        f"REQUIREMENT=${{REQUIREMENT:-$(compgen -G './{WHEEL}' || true)}}",
        f': "${{REQUIREMENT:?{unset}}}"',
        'if command -v pipx > /dev/null; then pipx install "$REQUIREMENT"; exit; fi',
        WITHOUT_PIPX,
    ]
    return {"name": "Install stoker", "run": "\n".join(run)}


def _where(usual: GitHubSettings) -> Table:
    return {"runs-on": _labels(usual), **({"container": usual.container} if usual.container else {})}


def _labels(usual: GitHubSettings) -> str | list[str]:
    labels = usual.runner or RUNNER
    return labels[0] if len(labels) == 1 else list(labels)


def _start(usual: GitHubSettings) -> list[Table]:
    """The job that asks the cache needs the set-up too: an entry holds only where its tools are."""
    prepare = [{"name": "Prepare the container", "run": PREPARE_CONTAINER}] if usual.container else []
    return [*prepare, _checkout(), *usual.setup, _install()]


def _steps_of(members: Sequence[Job], places: JobPlaces) -> dict[str, Table]:
    """The set-up steps of a stage, by their keys."""
    return {key: step for job in members for key, step in places.of[job.name].setup.items()}


def _own_setup(members: Sequence[Job], places: JobPlaces) -> list[Table]:
    steps = []
    for key, step in _steps_of(members, places).items():
        condition = f"contains(matrix.setup, '{key}')"
        if own := step.get("if", "").strip().removeprefix("${{").removesuffix("}}").strip():
            condition += f" && ({own})"
        steps.append(step | {"if": _expression(condition)})
    return steps


def _kept(stage: int) -> Table:
    return {"path": f"{CACHE}\n{HISTORY}", "key": "stoker-${{ github.run_id }}-${{ github.run_attempt }}-" + str(stage)}


def _restore(stage: int) -> Table:
    return {"uses": RESTORE_CACHE, "with": {**_kept(stage), "restore-keys": "stoker-${{ github.run_id }}-\nstoker-"}}


def _gather(stage: int) -> list[Table]:
    """The cache and the history of earlier runs, with what this run's stages have added."""
    if stage == 1:
        return [_restore(stage)]
    merge = f"if [ -d {NEW_RUNS} ]; then stoker tests import {NEW_RUNS}/* && rm -r {NEW_RUNS}; fi"
    return [
        _restore(stage),
        {"uses": DOWNLOAD, "with": {"pattern": "stoker-cache-*", "path": CACHE, "merge-multiple": True}},
        {"name": "Add to the test history", "run": merge},
        {"uses": SAVE_CACHE, "with": _kept(stage)},
    ]


def _question(file: str) -> str:
    return f"stoker ci github {shlex.quote(file)} --missing"


def _find_job(stage: int, count: int, file: str, usual: GitHubSettings) -> Table:
    ask = f"{_question(file)} {stage} --stages {count}"
    find: Table = {
        "id": "find",
        "run": f'jobs=$({ask} ${{FAILED:+--after-failure}})\necho "jobs=$jobs" >> "$GITHUB_OUTPUT"',
    }
    if stage > 1:
        find["env"] = {"FAILED": _expression(f"({SOME_FAILED}) && 'yes' || ''")}
    return {
        "name": f"find what stage {stage} lacks",
        **_before(stage),
        **_where(usual),
        "outputs": {"jobs": _expression("steps.find.outputs.jobs")},
        "steps": [*_start(usual), *_gather(stage), find],
    }


def _run_job(stage: int, members: Sequence[Job], file: str, places: JobPlaces) -> Table:
    usual = places.pipeline.github
    found = f"needs.find-{stage}.outputs.jobs"
    name = str(stage) + "-${{ strategy.job-index }}-${{ github.run_attempt }}"
    run = [
        f"mkdir -p {CACHE} && touch {BEGAN}",
        'mapfile -t jobs <<< "$JOB"',
        'mapfile -t passed < <(printf %s "${PASSED:-}")',
        f'stoker ci run {shlex.quote(file)} "${{jobs[@]/#/--job=}}" "${{passed[@]/#/--passed=}}" --html {REPORT}',
    ]
    export = f'stoker tests export "$(mktemp -p {NEW_RUNS} --suffix .gz)" --since "$(date -r {BEGAN} -Iseconds)"'
    keep_new = [
        *[f"mkdir -p {PREFIX} && stoker cache push"] * any(job.recipes for job in members),
        f"find {CACHE} -type f ! -newer {BEGAN} -delete",
        f"if [ -s {HISTORY} ]; then mkdir -p {NEW_RUNS} && {export}; fi",
    ]
    upload = {"uses": UPLOAD, "if": _expression(GOES_ON)}
    hidden = {"include-hidden-files": True, "if-no-files-found": "ignore"}
    labels = _labels(usual)
    runner = f"fromJSON({_quoted(json.dumps(labels))})" if isinstance(labels, list) else _quoted(labels)
    logs = posixpath.join(posixpath.dirname(file), ".stoker/logs")
    after_failure = {
        "uses": UPLOAD,
        "if": _expression(f"{GOES_ON} && (failure() || matrix.may_fail)"),  # stoker does not fail for such a job
        "with": {"name": f"failure-{name}", "path": f"{logs}\n{_expression('matrix.artifacts')}\n!.git", **hidden},
    }
    variables = {"JOB": _expression("matrix.job"), "PASSED": _expression("matrix.passed")}
    return {
        "name": _expression("matrix.name"),
        "needs": [f"find-{stage}"],
        "if": _expression(f"{GOES_ON} && needs.find-{stage}.result == 'success' && {found} != '[]'"),
        "runs-on": _expression(f"matrix.runner || matrix.gpus > 0 && vars.STOKER_GPU_RUNNER || {runner}"),
        "container": _expression("matrix.container || ''"),
        "continue-on-error": _expression("matrix.may_fail == true"),
        "strategy": {
            # GitHub cancels a whole stage or nothing, so it may only where the stage is one matrix.
            "fail-fast": len({job.group for job in members}) == 1 and members[0].fail_fast,
            "matrix": {"include": _expression(f"fromJSON({found})")},
        },
        "steps": [
            {"name": "Prepare the container", "if": _expression("matrix.container"), "run": PREPARE_CONTAINER},
            _checkout(),
            *usual.setup,
            *_own_setup(members, places),
            _install(),
            _restore(stage),
            {"name": "Run", "run": "\n".join(run), "env": variables},
            {"name": "Keep what is new", "if": _expression(GOES_ON), "run": "\n".join(keep_new)},
            {**upload, "with": {"name": f"stoker-cache-{name}", "path": CACHE, "retention-days": 1, **hidden}},
            {**upload, "with": {"name": f"report-{name}", "path": REPORT, **hidden}},
            after_failure,
        ],
    }


def _result_job(others: list[str], usual: GitHubSettings) -> Table:
    """The check for a branch to require, since GitHub counts a job that it skipped as passed."""
    has_failed = f"{SOME_FAILED} || needs.keep.result != 'success'"
    step = {"name": "A job failed, or did not run", "if": _expression(has_failed), "run": "exit 1"}
    return {"needs": others, "if": _expression("always()"), "runs-on": _labels(usual), "steps": [step]}
