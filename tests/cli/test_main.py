import pytest

from stoker.cli.dispatch import command_names, command_parser


@pytest.mark.parametrize("name", command_names())
def test_every_command_has_help_with_an_example(name):
    assert f"  stoker {name}" in command_parser(name).format_help()


def test_a_misspelt_command_gets_a_suggestion(stoker):
    done = stoker("biuld")
    assert done.returncode == 2
    assert "did you mean 'build'" in done.stderr
