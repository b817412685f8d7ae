"""Put alarming lines of successful builds into failed logs. The finding must not change.

usage: python benchmarks/explain_noise.py --good LOG... --failed LOG... [--seed N] [--rounds N]

No label is needed, and another seed or other builds give new cases. Each round puts five lines, each from a
successful log and with the lines around it left out, at random places among the last 300 lines of a failed log.
"""

import argparse
import random
import re
import tempfile
from collections import defaultdict
from pathlib import Path

from stoker.diagnose.explain import explain_log
from stoker.diagnose.text import Stretch

ALARMING = re.compile(
    r"(?i)error|fail|fatal|abort|kill|oom|memory|not found|no such|cannot|can't|unable|denied|missing|undefined"
    r"|illegal|time.?out|limit|segv|no space|mismatch"
)
FRAMING = re.compile(r"== |\$ |# ")  # these would start or end a command
LINES_ADDED = 5
REACH = 300


def alarming_lines(logs):
    """By their first word, so that a thousand lines of one form count as one."""
    forms = defaultdict(set)
    for log in logs:
        if explain_log(log).outcome == "succeeded":
            for line in Stretch(1, log.read_bytes()).lines():
                if len(line.text) < 1000 and (word := ALARMING.search(line.text)) and not FRAMING.match(line.text):
                    forms[re.sub(r"\S*/\S*|\d+", "", line.text.split()[0]), word[0].lower()].add(line.text)
    return [sorted(lines) for _, lines in sorted(forms.items())]


def verdict(log):
    findings = explain_log(log, failed=True).findings
    return [(finding.kind, finding.subject, [line.text for line in finding.evidence[:1]]) for finding in findings[:1]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--good", nargs="+", type=Path, required=True)
    parser.add_argument("--failed", nargs="+", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    chance, forms, changed = random.Random(options.seed), alarming_lines(options.good), 0
    with tempfile.TemporaryDirectory() as folder:
        noisy = Path(folder, "noisy.log")
        for log in options.failed:
            before = verdict(log)
            for _ in range(options.rounds):
                lines = log.read_bytes().split(b"\n")
                for form in chance.choices(forms, k=LINES_ADDED):
                    lines.insert(chance.randrange(max(len(lines) - REACH, 0), len(lines)), chance.choice(form).encode())
                noisy.write_bytes(b"\n".join(lines))
                if (after := verdict(noisy)) != before:
                    changed += 1
                    print(f"{log.name}: {str(before)[:150]} became {str(after)[:250]}")
    trials = len(options.failed) * options.rounds
    print(f"{len(forms)} forms of line; the finding changed in {changed} of {trials} trials")


if __name__ == "__main__":
    main()
