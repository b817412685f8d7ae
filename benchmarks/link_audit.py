"""CPU time of the link audit on a folder, and of its ELF reader beside pyelftools, whose answers it must match.

usage: python benchmarks/link_audit.py /usr
"""

import sys
import time
from pathlib import Path

from elftools.elf.elffile import ELFFile

from stoker.store.links.audit import audit_links
from stoker.store.links.elf import read_elf
from stoker.system.files import walk


def needed_by_stoker(path):
    return [text.value for text in read_elf(path).needed]


def needed_by_pyelftools(path):
    with open(path, "rb") as file:
        segments = [segment for segment in ELFFile(file).iter_segments("PT_DYNAMIC") if segment["p_filesz"]]
        return [tag.needed for segment in segments for tag in segment.iter_tags("DT_NEEDED")]


def timed(label, function):
    started = time.process_time()
    result = function()
    print(f"{label}: {time.process_time() - started:.2f} s")
    return result


folder = Path(sys.argv[1])
files = [entry.path for _, entry in walk(folder) if entry.is_file(follow_symlinks=False)]
binaries = [path for path in files if read_elf(path)]
print(f"{len(files)} files, of which {len(binaries)} are programs or libraries")
timed("whole audit", lambda: audit_links(folder, Path("/build"), {}, {}, prebuilt=False))
ours = timed("stoker's reader", lambda: list(map(needed_by_stoker, binaries)))
theirs = timed("pyelftools", lambda: list(map(needed_by_pyelftools, binaries)))
sys.exit(0 if ours == theirs else "the readers disagree")
