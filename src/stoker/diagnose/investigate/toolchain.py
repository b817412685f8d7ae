"""Can the recipe's toolchain take the option that a finding advises?"""

from msgspec.structs import replace

from stoker.diagnose.edits import AddFlags, SetToolchainOption
from stoker.diagnose.investigate.case import Case
from stoker.diagnose.model import Finding


def for_the_toolchain(finding: Finding, case: Case) -> Finding:
    """The system toolchain sets no flags, and a recipe that asks it to is refused."""
    if not case.facts.has_system_toolchain:
        return finding
    edits = tuple(edit for edit in finding.edits if not isinstance(edit, SetToolchainOption))
    if not (finding.recipe_line or "").startswith("toolchainopts"):
        return replace(finding, edits=edits)
    flags = next((edit.flags for edit in edits if isinstance(edit, AddFlags)), "the flags")
    advice = f"{finding.advice} The system toolchain has no options, so pass {flags} in `preconfigopts` or `buildopts`."
    return replace(finding, advice=advice, recipe_line=None, edits=edits)
