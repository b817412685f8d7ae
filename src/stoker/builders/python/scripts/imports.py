# mypy: ignore-errors
# ruff: noqa: UP031
"""Try each PACKAGE=MODULE argument as `python -c "import MODULE"` would. Python 2.7 runs this too.

A fork costs less than a start of Python, and like it leaves no import depending on an earlier one.
"""

import os
import sys

checks = [argument.split("=", 1) for argument in sys.argv[1:]]
sys.argv[:], sys.path[0] = ["-c"], ""
failed = False
for package, module in checks:
    child = os.fork()
    if child == 0:
        exec("import " + module)
        sys.exit()  # not os._exit: a crash while shutting down counts
    status = os.waitpid(child, 0)[1]
    if status:
        how = "was killed by signal %d" % os.WTERMSIG(status) if os.WIFSIGNALED(status) else "failed"
        sys.stderr.write('error: %s is not usable: "import %s" %s\n' % (package, module, how))
        failed = True
sys.exit(failed)
