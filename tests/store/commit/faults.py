"""Run a function in a child process that is killed, or finds the disk full, at its Nth change to the disk."""

import errno
import os
import pathlib
import signal
import sys
import traceback

from stoker.system import files

NOBODY = 65534
FINISHED, FAILED, KILLED, SURVIVED = 0, 3, -signal.SIGKILL, 4
CHANGES = {"os.mkdir", "os.rename", "os.remove", "os.rmdir", "os.symlink", "os.chmod", "os.chown", "test.step"}


def in_child(function, *, as_nobody=False):
    """The exit status of a forked child that calls the function. An OSError gives FAILED."""
    if (child := os.fork()) == 0:
        status = 1
        try:
            if as_nobody and os.geteuid() == 0:
                os.setgroups([])
                os.setgid(NOBODY)
                os.setuid(NOBODY)
            status = function() or FINISHED
        except OSError as error:
            status = FAILED if error.errno == errno.ENOSPC else status
            traceback.print_exc(limit=0 if status == FAILED else None)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def with_fault(function, step, fault, *, as_nobody=False):
    """FINISHED means that the function has fewer steps; SURVIVED, that it met the full disk and did without."""

    def child():
        steps = 0

        def count(event, arguments):
            nonlocal steps
            if event in CHANGES or (event == "open" and arguments[2] & os.O_CREAT):
                steps += 1
                if steps == step and fault == "kill":
                    os.kill(os.getpid(), signal.SIGKILL)
                if steps == step:
                    raise OSError(errno.ENOSPC, "No space left on device")

        def write_in_halves(path, content):
            with open(path, "wb", buffering=0) as file:
                file.write(content[: len(content) // 2])
                sys.audit("test.step")
                file.write(content[len(content) // 2 :])

        exchange = files.exchange
        files.exchange = lambda *paths: sys.audit("test.step") or exchange(*paths)
        pathlib.Path.write_bytes = write_in_halves
        sys.addaudithook(count)
        function()
        return SURVIVED if steps >= step else FINISHED

    return in_child(child, as_nobody=as_nobody)
