"""Bounces and the suppression list."""

import typer

bounce_commands = typer.Typer(help="Take in bounces and complaints.", no_args_is_help=True)
suppression_commands = typer.Typer(help="Keep the list of addresses that are not mailed.", no_args_is_help=True)
