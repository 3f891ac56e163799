from typer.main import get_command

from entrypoints.cli import cli


def leaves(command, name):
    if not hasattr(command, "commands"):
        return {name: command}
    return {
        key: leaf for word, each in command.commands.items() for key, leaf in leaves(each, f"{name} {word}").items()
    }


def test_every_commands_help_has_an_example_of_that_command():
    epilogs = {name: command.epilog or "" for name, command in leaves(get_command(cli), "postbridge").items()}

    assert "postbridge deliveries list" in epilogs
    assert [name for name, epilog in epilogs.items() if not epilog.startswith("Example") or name not in epilog] == []
