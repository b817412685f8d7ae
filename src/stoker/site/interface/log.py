"""Messages for the screen and for the log."""

from typing import Any

from stoker.site.interface.errors import EasyBuildError, not_offered
from stoker.site.interface.session import current


class SiteLog:
    """`self.log`. As in EasyBuild, nothing of it reaches the screen, and `error` raises nothing."""

    def debug(self, msg: object, *args: object, **_: object) -> None:
        return None

    devel = debug

    def info(self, msg: object, *args: Any, **_: object) -> None:
        values = args[0] if len(args) == 1 and isinstance(args[0], dict) else args
        try:
            text = str(msg) % values if args else str(msg)
        except (TypeError, ValueError, KeyError):  # a faulty message stops no build
            text = f"{msg} {args}"
        current().log(text)

    warning = warn = error = critical = info

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name) if name.startswith("__") else not_offered(f"log.{name}")


def get_logger(name: str | None = None, fname: bool = False) -> SiteLog:
    return SiteLog()


def print_msg(
    msg: Any,
    *args: object,
    log: Any = None,
    silent: bool = False,
    prefix: bool = True,
    newline: bool = True,
    stderr: bool = False,
    **unknown: object,
) -> None:
    if unknown:
        raise EasyBuildError(f"Unknown named arguments passed to print_msg: {unknown}")
    text = str(msg % args if args else msg)
    if log:
        log.info(text)
    if not silent:
        current().say(("== " if prefix else "") + text + ("\n" if newline else ""), stderr)


def print_warning(msg: Any, *args: object, log: Any = None, silent: bool = False) -> None:
    text = str(msg % args if args else msg)
    if log:
        log.warning(text)
    if not silent:
        current().say(f"\nWARNING: {text}\n\n", True)


def trace_msg(message: str, silent: bool = False) -> None:
    current().log(message)
