"""Name what `-march=native` means on this machine."""

import os
from functools import cache
from hashlib import sha256
from itertools import takewhile

# Only features that a compiler uses: the rest of the list changes with the kernel and the microcode.
_FAMILIES = ("sse", "ssse", "avx", "amx", "fma", "bmi", "sha", "asimd", "sve", "sme")
_INSTRUCTIONS = frozenset({
    "f16c", "popcnt", "abm", "movbe", "adx", "aes", "vaes", "pclmulqdq", "vpclmulqdq", "gfni", "xop",
    "atomics", "crc32", "fphp", "bf16", "i8mm", "lrcpc", "ilrcpc", "fcma", "jscvt",
})  # fmt: skip
_LANDMARKS = ("amx_tile", "avx512f", "avx2", "avx", "sve2", "sve", "asimd")


@cache
def cpu_target() -> str:
    try:
        with open("/proc/cpuinfo", encoding="utf-8", errors="replace") as lines:
            first_core = "".join(takewhile(str.strip, lines))
    except OSError:
        first_core = ""
    return describe_cpu(os.uname().machine, first_core)


def describe_cpu(machine: str, cpuinfo: str) -> str:
    """As in `x86_64 avx2 5d1c09ab`: equal for CPUs with equal instruction sets."""
    fields = {name.strip(): value.split() for name, _, value in (line.partition(":") for line in cpuinfo.splitlines())}
    flags = fields.get("flags") or fields.get("Features") or ()
    features = sorted(flag for flag in flags if flag in _INSTRUCTIONS or flag.startswith(_FAMILIES))
    features = features or fields.get("isa") or fields.get("cpu", [])[:1]  # RISC-V and POWER
    landmark = next(([name] for name in _LANDMARKS if name in features), [])
    return " ".join([machine, *landmark, sha256(" ".join(features).encode()).hexdigest()[:8]])
