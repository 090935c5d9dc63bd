"""The `epviewer` command: where it starts, and its exit codes."""

import os
import sys
from pathlib import Path

from epviewer.cli.commands import COMMANDS
from epviewer.cli.console import print_message
from epviewer.cli.shell import expand_arguments, write_streams_in_utf_8
from epviewer.util.errors import UserError, cause
from epviewer.util.logged_warnings import forwarding_network_warnings


def main() -> None:
    """Run the command line. An error that the user can mend is one line, with no traceback."""
    arguments = sys.argv[1:]
    if sys.getfilesystemencoding() != "utf-8":  # names in labels and projects are, in any locale
        os.execv(sys.executable, [sys.executable, "-X", "utf8", "-P", "-m", "epviewer", *arguments])
    write_streams_in_utf_8()
    try:
        with forwarding_network_warnings(print_message):
            _run(expand_arguments(arguments))
    except UserError as error:
        print_message(str(error))
        sys.exit(1)
    except OSError as error:
        if not error.filename:
            raise
        print_message(f"{error.filename}: {cause(error)}")
        sys.exit(1)


def _run(arguments: list[str]) -> None:
    """Paths alone open the window without Typer, which would add a sixth to the launch."""
    if _are_only_paths(arguments):
        from epviewer.cli.window import launch_window

        sys.exit(launch_window([Path(argument) for argument in arguments]))

    from epviewer.cli.parser import run_command

    run_command(arguments)


def _are_only_paths(arguments: list[str]) -> bool:
    if arguments and arguments[0] in COMMANDS:
        return False
    return all(not argument.startswith("-") and os.path.exists(argument) for argument in arguments)
