"""Print the script that makes a shell complete commands, options, values, recipes and modules.

The script asks stoker at each Tab, so it stays right when stoker or the recipes change.

examples:
  source <(stoker completion bash)      in ~/.bashrc
  source <(stoker completion zsh)       in ~/.zshrc, after compinit
  stoker completion fish | source       in ~/.config/fish/config.fish
"""

import argparse
import sys


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))
    parser.add_argument("--line", help="print what could complete this command line")


def run(arguments: argparse.Namespace) -> int:
    from argcomplete import shellcode

    from stoker.cli.completing import answer_line

    if arguments.line is None:
        print(shellcode(["stoker"], shell=arguments.shell))
    else:
        answer_line(arguments.line, sys.stdout)
    return 0
