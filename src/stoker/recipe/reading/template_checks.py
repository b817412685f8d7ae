"""Find templates that nothing will ever fill in."""

from stoker.errors import InputError, did_you_mean
from stoker.recipe.language.script import Script
from stoker.recipe.templates import (
    VENDOR_ARCHITECTURES,
    VERSION_PREFIXES,
    dependency_templates,
    identity_templates,
    templates_in,
)

KNOWN = frozenset(
    {
        *identity_templates("name", "1.2.3"),
        *dependency_templates((name, "1.2") for name in VERSION_PREFIXES),
        *(template for template, _ in VENDOR_ARCHITECTURES.values()),
        *("arch", "bitbucket_account", "github_account", "module_name", "software_commit", "sysroot"),
        *("toolchain_name", "toolchain_version", "versionprefix", "versionsuffix"),
        # Those that a build fills in.
        *("builddir", "installdir", "start_dir", "parallel", "mpi_cmd_prefix", "rpath_enabled"),
        *("amdgcn_capabilities", "amdgcn_cc_space_sep", "amdgcn_cc_semicolon_sep", "cuda_compute_capabilities"),
        *("cuda_cc_cmake", "cuda_cc_nvhpc", "cuda_cc_space_sep", "cuda_cc_space_sep_no_period"),
        *("cuda_cc_semicolon_sep", "cuda_int_comma_sep", "cuda_int_space_sep", "cuda_int_semicolon_sep"),
        *("cuda_sm_comma_sep", "cuda_sm_space_sep"),
        # Those of single parameters or builders.
        *("ext_name", "ext_version", "src", "source", "target", "python", "excluded_tests"),
    }
)
TOLERATED = frozenset({"name_lower"})  # a public recipe holds it
MOST_JUDGED = 20


def check_templates(text: str, script: Script) -> list[str]:
    """A misspelt template is an error. Any other unknown one may be a site's own, or plain text: it gets a warning."""
    unknown = set(templates_in(text)) - KNOWN
    if not unknown:
        return []
    from difflib import get_close_matches

    unknown &= set(templates_in(repr(script.values)))  # it may stand in a comment, or the recipe may fill it in
    warnings = []
    for name in sorted(unknown)[:MOST_JUDGED]:
        line = text.count("\n", 0, text.index(f"%({name})s")) + 1
        cause = f"there is no template %({name:.80})s"
        if name not in TOLERATED and get_close_matches(name[:100].lower(), KNOWN, n=1, cutoff=0.85):
            raise InputError(cause, file=script.path, line=line, hint=did_you_mean(name[:100], KNOWN))
        warnings.append(f"{script.path}:{line}: {cause}, so it stays as it is")
    return warnings
