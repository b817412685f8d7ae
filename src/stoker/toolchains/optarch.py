"""`--optarch`: the CPU to compile for, said once or for each family of compilers."""

from stoker.errors import InputError

GENERIC = "GENERIC"  # any CPU of this kind
NO_FLAGS = "none"  # of a compiler that --optarch names with nothing after the colon


def optarch_for(setting: str, family: str) -> str:
    """The part that concerns one family: GENERIC, flags, NO_FLAGS, or nothing for this CPU."""
    if ":" not in setting:
        return setting.strip()
    by_family: dict[str, str] = {}
    for entry in filter(str.strip, setting.split(";")):
        name, colon, flags = (text.strip() for text in entry.partition(":"))
        if not colon or name in by_family:
            cause = f"--optarch names {name} twice" if colon else f"--optarch has {entry!r} with no compiler before it"
            raise InputError(cause, hint="write it as 'GCC:-march=x86-64-v3;Intel:-xCORE-AVX2'")
        by_family[name] = flags or NO_FLAGS
    return by_family.get(family, "")
