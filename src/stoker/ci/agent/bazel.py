"""Run a part of Bazel's test targets, by taking the others off the command's own patterns."""

import json
import os
from contextlib import suppress

from .batches import RunnerCall, value_of

_PATTERN_FILE = "--target_pattern_file"


def _targets(call: RunnerCall, options: list[str], patterns: list[str]) -> list[str]:
    """An analysis with the command's own options heeds tags, sizes and suites just as the run will."""
    file = f"{call.orders.file}.events"
    with suppress(FileNotFoundError):
        os.unlink(file)
    call.ask([*options, "--nobuild", "--build_tests_only", f"--build_event_json_file={file}", "--", *patterns])
    if not os.path.exists(file):
        return []
    with open(file, encoding="utf-8", errors="replace") as stream:
        events = [json.loads(line) for line in stream if '"targetConfigured"' in line]
    tests = (event for event in events if "testSize" in event.get("configured", ()))
    return sorted({event["id"]["targetConfigured"]["label"] for event in tests})


def run_bazel(call: RunnerCall) -> int:
    end = call.words.index("--") if "--" in call.words else len(call.words)
    options, patterns = call.words[:end], call.words[end + 1 :]
    targets = _targets(call, options, patterns)
    chosen = call.orders.share("bazel", targets)
    if not targets:
        return call.run(call.words)  # it says what is wrong

    def words_for(batch: list[str]) -> list[str]:
        others = [f"-{target}" for target in sorted(set(targets).difference(batch))]
        if not (given := value_of(options, _PATTERN_FILE)):
            return [*options, "--", *patterns, *others]
        with open(given) as source, open(f"{call.orders.file}.patterns", "w") as file:
            file.write("\n".join([source.read().rstrip("\n"), *others, ""]))
        return [*options, f"{_PATTERN_FILE}={file.name}"]

    if chosen and ("coverage" in options or any(word.startswith("--build_event_") for word in options)):
        return call.run(words_for(chosen))  # a second run would overwrite the first one's report
    return call.run_each(call.batches(chosen), words_for, "")
