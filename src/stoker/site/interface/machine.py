"""Facts about this machine, in EasyBuild's words."""

import os
import re
from collections.abc import Mapping

from stoker.recipe.language.constants import FROM_HOST
from stoker.site.interface.configuration import build_option
from stoker.site.interface.errors import EasyBuildError, not_offered
from stoker.system.files import read_if_there
from stoker.system.machine import is_installed

AARCH32, AARCH64, POWER, X86_64, RISCV32, RISCV64 = "AArch32", "AArch64", "POWER", "x86_64", "RISCV32", "RISCV64"
AMD, ARM, IBM, INTEL, NVIDIA, POWER_LE, RISCV = "AMD", "ARM", "IBM", "Intel", "NVIDIA", "POWER little-endian", "RISC-V"
LINUX, DARWIN, UNKNOWN = "Linux", "Darwin", "UNKNOWN"

_ARCHITECTURES = {"x86_64": X86_64, "aarch64": AARCH64, "ppc64": POWER, "ppc64le": POWER, "riscv64": RISCV64}
_VENDORS = {"GenuineIntel": INTEL, "AuthenticAMD": AMD, "0x41": ARM, "0x4e": NVIDIA}


def _cpuinfo(field: str) -> str:
    found = re.search(rf"(?m)^(?:{field})\s*:[ \t]*(.*)$", (read_if_there("/proc/cpuinfo") or b"").decode())
    return found[1].strip() if found else ""


def _known(value: str | None, what: str) -> str:
    if not value:
        raise not_offered(f"{what} on this processor")
    return value


def get_cpu_architecture() -> str:
    return _known(_ARCHITECTURES.get(os.uname().machine), "get_cpu_architecture")


def get_cpu_vendor() -> str:
    return _known(_VENDORS.get(_cpuinfo("vendor_id|CPU implementer")), "get_cpu_vendor")


def get_cpu_family() -> str:
    others = {"aarch64": ARM, "ppc64": POWER, "ppc64le": POWER_LE, "riscv64": RISCV}
    return others.get(os.uname().machine) or get_cpu_vendor()


def get_cpu_model() -> str:
    return _known(_cpuinfo("model name") if get_cpu_architecture() == X86_64 else None, "get_cpu_model")


def get_cpu_features() -> list[str]:
    return sorted(_known(_cpuinfo("flags|Features"), "get_cpu_features").lower().split())


def get_avail_core_count() -> int:
    return len(os.sched_getaffinity(0))


def get_total_memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20


def det_parallelism(par: int | str | None = None, maxpar: int | None = None) -> int:
    try:
        count = get_avail_core_count() if par is None else int(par)
    except ValueError:
        raise EasyBuildError(f"Specified level of parallelism '{par}' is not an integer value") from None
    return count if maxpar is None else min(count, maxpar)


def get_gpu_info(environment: Mapping[str, str] | None = None) -> dict[str, dict[str, int]]:
    """For each vendor, how many there are of each "model, driver"."""
    import subprocess
    from collections import Counter

    if is_installed("rocm-smi") or is_installed("amd-smi"):
        raise not_offered("get_gpu_info for AMD's GPUs")
    if not is_installed("nvidia-smi"):
        return {}
    query = ["nvidia-smi", "--query-gpu=gpu_name,driver_version", "--format=csv,noheader"]
    done = subprocess.run(query, capture_output=True, text=True, env=environment, stdin=subprocess.DEVNULL)
    return {} if done.returncode else {NVIDIA: dict(Counter(done.stdout.strip().split("\n")))}


def get_os_type() -> str:
    return FROM_HOST["OS_TYPE"]()


def get_os_name() -> str:
    return FROM_HOST["OS_NAME"]()


def get_os_version() -> str:
    return FROM_HOST["OS_VERSION"]()


def get_glibc_version() -> str:
    return (os.confstr("CS_GNU_LIBC_VERSION") or UNKNOWN).split()[-1]


def get_shared_lib_ext() -> str:
    return "so"


def obtain_config_guess() -> str:
    """EasyBuild downloads the script; this is the system's own, from autotools or automake."""
    import glob

    sysroot = build_option("sysroot") or ""
    patterns = ("misc/config.guess", "gnuconfig/config.guess", "automake-*/config.guess", "libtool/*/config.guess")
    found = (path for top in (sysroot, "") for each in patterns for path in glob.glob(f"{top}/usr/share/{each}"))
    if script := next((path for path in found if os.access(path, os.X_OK)), None):
        return script
    raise not_offered("obtain_config_guess on a machine without a config.guess in /usr/share")
