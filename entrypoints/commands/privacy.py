"""Erasing a person, showing what is held on them, and changing the secret key."""

import typer

commands = typer.Typer()
