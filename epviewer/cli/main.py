"""The `epviewer` command: its list of commands, and its exit codes."""

import os
import sys
from collections.abc import Callable
from difflib import get_close_matches
from typing import Annotated

import typer

import epviewer
from epviewer.cli.arguments import (
    detect,
    evaluate,
    figure,
    history,
    labels,
    suggest,
    synth,
    train,
    window,
)
from epviewer.cli.console import print_message
from epviewer.cli.shell import expand_arguments, write_streams_in_utf_8
from epviewer.util.errors import UserError, cause
from epviewer.util.logged_warnings import forwarding_network_warnings

COMMANDS: dict[str, Callable[..., None]] = {
    "open": window.open_window,
    "detect": detect.detect,
    "suggest": suggest.suggest,
    "evaluate": evaluate.evaluate,
    "figure": figure.figure,
    "train": train.train,
    "import": labels.import_labels,
    "export": labels.export,
    "check": labels.check,
    "history": history.history,
    "undo": history.undo,
    "redo": history.redo,
    "restore": history.restore,
    "calibrate": labels.calibrate,
    "synth": synth.synth,
}
HELP_OPTIONS = ["-h", "--help"]
MIN_TYPO_SIMILARITY = 0.75  # by difflib, for a word to be taken for a mistyped command

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": HELP_OPTIONS, "max_content_width": 100},
)
for name, command in COMMANDS.items():
    app.command(name)(command)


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


def main() -> None:
    """Run the command line. An error that the user can mend is one line, with no traceback."""
    arguments = sys.argv[1:]
    if sys.getfilesystemencoding() != "utf-8":  # names in labels and projects are, in any locale
        os.execv(sys.executable, [sys.executable, "-X", "utf8", "-P", "-m", "epviewer", *arguments])
    write_streams_in_utf_8()
    try:
        with forwarding_network_warnings(print_message):
            app(_with_command(expand_arguments(arguments)), prog_name="epviewer")
    except UserError as error:
        print_message(str(error))
        sys.exit(1)
    except OSError as error:
        if not error.filename:
            raise
        print_message(f"{error.filename}: {cause(error)}")
        sys.exit(1)
