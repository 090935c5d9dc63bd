"""Typer's application: it reads the arguments of every command, and prints the help."""

import os
import sys
from difflib import get_close_matches
from pkgutil import resolve_name
from typing import Annotated

import typer

import epviewer
from epviewer.cli.commands import COMMANDS
from epviewer.cli.console import print_message

HELP_OPTIONS = ["-h", "--help"]
MIN_TYPO_SIMILARITY = 0.75  # by difflib, for a word to be taken for a mistyped command

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": HELP_OPTIONS, "max_content_width": 100},
)
for name, function in COMMANDS.items():
    app.command(name)(resolve_name(f"epviewer.cli.arguments.{function}"))


def _print_version(requested: bool) -> None:
    if requested:
        print("epviewer", epviewer.__version__)
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Label photos of tables, and watch a Bayesian detector find the tableware in them.

    \b
    Examples:
      epviewer                 open the last project, or else the demo
      epviewer my-photos/      label a folder
      epviewer dinner.jpg      watch a pursuit
      epviewer detect --help   a command's arguments, with examples

    The exit code is 0 when done, 1 if an input could not be used, and 2 for wrong usage.
    """


def _with_command(arguments: list[str]) -> list[str]:
    """The arguments with a command first: `open`, if they name none and are no typo for one."""
    first = arguments[0] if arguments else ""
    if first in (*COMMANDS, *HELP_OPTIONS, "--version"):
        return arguments
    if first.isalpha() and not os.path.lexists(first):
        if first == "help":
            return [*arguments[1:], "--help"]
        if similar := get_close_matches(first, COMMANDS, n=1, cutoff=MIN_TYPO_SIMILARITY):
            print_message(
                f"{first}: no such command, file or folder; did you mean 'epviewer {similar[0]}'?"
            )
            sys.exit(2)
    return ["open", *arguments]


def run_command(arguments: list[str]) -> None:
    """Run the command that the arguments name, and exit with its code."""
    app(_with_command(arguments), prog_name="epviewer")
