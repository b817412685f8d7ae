"""Find in a second what would fail an hour into a build.

It looks at the recipes and at every dependency that is still to be built: missing or wrong checksums, missing patches,
sources and dependencies, two versions of one package, a file name that contradicts the contents, unknown toolchain
options and absent OS packages. It downloads nothing and runs nothing of a recipe.

exit status: 0 no errors (there may be warnings), 1 errors, 2 a recipe can't be read or planned

examples:
  stoker check mytool-1.0-foss-2024a.eb
  stoker check recipes/*.eb --json
  stoker check --easystack site.yml
"""

import argparse

from stoker.cli.options import add_settings, read_settings
from stoker.cli.stacks import add_stack_options, refuse_mixture, runs_of
from stoker.errors import InputError, StokerError
from stoker.report.console import print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_stack_options(parser)
    parser.add_argument("--json", action="store_true", help="print the problems as JSON")
    add_settings(parser, "recipes", "prefix", "sources", "plan", "build")


def run(arguments: argparse.Namespace) -> int:
    from stoker.api.checking import check_recipes

    refuse_mixture(arguments)
    if not (arguments.names or arguments.easystack or arguments.lock):
        raise InputError("name at least one RECIPE, or give --easystack or --lock")
    runs = [(arguments.names, read_settings(arguments))] if arguments.names else runs_of(arguments)
    problems = list(dict.fromkeys(problem for names, settings in runs for problem in check_recipes(names, settings)))
    checked = sum(len(names) for names, _ in runs)
    errors = [problem for problem in problems if problem.severity == "error"]
    if arguments.json:
        print_json({"problems": problems})
    else:
        for each in problems:
            print(f"{each.severity}: {StokerError(each.cause, file=each.file, line=each.line, hint=each.hint)}")
        counts = {"recipe": checked, "error": len(errors), "warning": len(problems) - len(errors)}
        print("Checked {}: {}, {}.".format(*(f"{count} {what}{'s' * (count != 1)}" for what, count in counts.items())))
    if any(problem.kind == "bad-input" for problem in errors):
        return InputError.exit_status
    return StokerError.exit_status if errors else 0
