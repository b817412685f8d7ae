"""The SHA-256 of files, remembered for large ones, so that a plan need not read gigabytes."""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

from stoker.settings import Settings
from stoker.sources.verify import digest
from stoker.system.atomic import replace_file

WORTH_REMEMBERING = 4 << 20
SETTLED_SECONDS = 3  # within one tick of a file system's clock, a file can change and keep its times


def remembered_sha256(file: Path, settings: Settings) -> str:
    status, memory = file.stat(), settings.index_dir / "digests"
    if status.st_size < WORTH_REMEMBERING or time.time() - status.st_ctime < SETTLED_SECONDS:
        return digest(file, "sha256")
    memo, stamp = memory / hashlib.sha256(os.fsencode(file)).hexdigest(), _stamp(status)
    with suppress(OSError, ValueError):
        known, sha256 = memo.read_text().split()
        if known == stamp and len(sha256) == 64:
            return sha256
    sha256 = digest(file, "sha256")
    with suppress(OSError):
        memory.mkdir(parents=True, exist_ok=True)
        replace_file(memo, f"{stamp} {sha256}\n".encode())
    return sha256


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
