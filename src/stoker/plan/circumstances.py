"""The ingredients that come from where and how a recipe is built: options, CPU, variables and the site's code."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache
from hashlib import pbkdf2_hmac

from stoker.plan.build_options import chosen_ingredients
from stoker.plan.cpu import cpu_target
from stoker.plan.ingredients import Ingredient, Kind, digest_of
from stoker.plan.model import Support
from stoker.recipe.model import Recipe
from stoker.settings import Settings
from stoker.toolchains.table import compiler_of

FILTER_ENV_VARS = "filter-env-vars"

# These tell of a login, or lead to a network or a screen. They differ from day to day, and are built into nothing.
_OF_THE_SESSION = frozenset({
    "ALL_PROXY", "FTP_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_DIR", "SSL_CERT_FILE",
    "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSH_AUTH_SOCK", "KRB5CCNAME", "DISPLAY", "XAUTHORITY", "TERM",
    "SSH_CLIENT", "SSH_CONNECTION", "SSH_TTY", "PWD", "OLDPWD", "SHLVL", "_",
})  # fmt: skip
_ROUNDS_FOR_A_SECRET = 100_000

CIRCUMSTANCES = frozenset({Kind.CPU, Kind.VARIABLE, Kind.SECRET, Kind.HOOKS, Kind.SITE_EASYBLOCKS, Kind.EB_OPTIONS})
"""The kinds that may be otherwise when a build starts than when it was planned."""


def option_ingredients(recipe: Recipe, settings: Settings) -> Iterator[Ingredient]:
    yield Ingredient(Kind.OPTION, "rpath", "on" if settings.rpath else "off")
    if settings.filter_env_vars:
        yield Ingredient(Kind.OPTION, FILTER_ENV_VARS, ",".join(sorted(settings.filter_env_vars)))
    if optarch := _optarch(recipe, settings):
        yield Ingredient(Kind.OPTION, "optarch", optarch)
    yield from chosen_ingredients(recipe, settings)


def circumstances(recipe: Recipe, support: Support, settings: Settings) -> Iterator[Ingredient]:
    yield Ingredient(Kind.CPU, "", cpu_target() if is_for_this_cpu(recipe, settings) else os.uname().machine)
    if settings.keep_env:
        yield from _kept_variables(settings.keep_env)
    if support.kind != "native" and settings.ignore_easybuild:  # `eb` itself still reads those options
        yield Ingredient(Kind.EB_OPTIONS, "", ",".join(sorted(settings.ignore_easybuild)))
    is_native = support.kind == "native"
    if (settings.hooks and not settings.hooks_for) if is_native else (settings.hooks or settings.include_easyblocks):
        from stoker.plan.site_code import site_ingredients, unset_variables, variables_of_hooks

        yield from site_ingredients(recipe, settings, is_native=is_native)
        read = variables_of_hooks(recipe, settings, is_native=is_native)
        yield from _kept_variables(tuple(name for name in read if not _is_kept(name, settings.keep_env)))
        yield from filter(None, map(_unset, unset_variables(recipe, settings, is_native=is_native)))


def is_of_the_session(name: str) -> bool:
    return name.upper() in _OF_THE_SESSION


def _unset(name: str) -> Ingredient | None:
    """To a hook, that a variable is not set is a value too."""
    from stoker.system.secrets import SECRET_NAME

    is_left_out = is_of_the_session(name) or re.match(SECRET_NAME, name, re.IGNORECASE)
    return None if is_left_out else Ingredient(Kind.VARIABLE, name, "#unset")


def is_for_this_cpu(recipe: Recipe, settings: Settings) -> bool:
    optarch = _optarch(recipe, settings)
    return not recipe.toolchain.is_system and (not optarch or "native" in optarch or "Host" in optarch)


def _optarch(recipe: Recipe, settings: Settings) -> str:
    if recipe.toolchain.is_system or not settings.optarch:
        return ""
    compiler = compiler_of(recipe.toolchain.name)
    return compiler.optarch(settings.optarch) if compiler else settings.optarch


def _is_kept(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _kept_variables(patterns: tuple[str, ...]) -> Iterator[Ingredient]:
    for name in sorted(os.environ):
        if not is_of_the_session(name) and _is_kept(name, patterns):
            yield _variable(name, os.environ[name])


@cache
def _variable(name: str, value: str) -> Ingredient:
    """No value is stored in clear, and a secret's digest is slow to try guesses against."""
    from stoker.system.secrets import is_secret

    content, shown = os.fsencode(value), name.encode(errors="backslashreplace")
    if is_secret(name, value):
        digest = pbkdf2_hmac("sha256", content, b"stoker " + shown, _ROUNDS_FOR_A_SECRET, dklen=12)
        return Ingredient(Kind.SECRET, shown.decode(), f"#{digest.hex()}")
    return Ingredient(Kind.VARIABLE, shown.decode(), f"#{digest_of(content)}")
