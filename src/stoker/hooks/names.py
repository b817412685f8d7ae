"""The hooks that EasyBuild knows, by when they run."""

_STEPS = (
    *("easyblock", "fetch", "ready", "extract", "patch", "prepare", "configure", "build", "test", "install"),
    *("extensions", "single_extension", "postiter", "postproc", "sanitycheck", "cleanup", "module", "permissions"),
    *("package", "testcases"),
)

START, PARSE, END, MODULE_WRITE = "start_hook", "parse_hook", "end_hook", "module_write_hook"
FAIL, CANCEL, CRASH = "fail_hook", "cancel_hook", "crash_hook"
BEFORE_BUILDS, AFTER_BUILDS = "pre_build_and_install_loop_hook", "post_build_and_install_loop_hook"

AROUND_COMMANDS = frozenset({"pre_run_shell_cmd_hook", "post_run_shell_cmd_hook"})
IN_A_BUILD = frozenset({f"{when}_{step}_hook" for step in _STEPS for when in ("pre", "post")} | {MODULE_WRITE})
BEFORE_A_BUILD = frozenset({START, PARSE, BEFORE_BUILDS})
AFTER_A_RUN = frozenset({AFTER_BUILDS, END, FAIL, CANCEL, CRASH})
KNOWN = BEFORE_A_BUILD | IN_A_BUILD | AROUND_COMMANDS | AFTER_A_RUN
