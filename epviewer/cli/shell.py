"""What a Unix shell and terminal do for a command, and those of Windows leave to it."""

import glob
import io
import os
import sys

from epviewer.util import system

WILDCARDS = "*?"


def expand_arguments(arguments: list[str]) -> list[str]:
    """The arguments, with the files in place of each pattern such as *.jpg that has some."""
    return [expanded for argument in arguments for expanded in _expand(argument)]


def _expand(argument: str) -> list[str]:
    if argument.startswith("-") or os.path.lexists(argument):
        return [argument]
    if system.IS_WINDOWS:
        if argument == "~" or argument.startswith(("~/", "~\\")):
            argument = os.path.expanduser(argument)  # noqa: PTH111 (keeps the rest as typed)
        # In "my photos\", as Tab completes it, the backslash escapes the quote.
        if argument.endswith('"') and os.path.isdir(argument[:-1]):
            return [argument[:-1]]
    if not any(wildcard in argument for wildcard in WILDCARDS):
        return [argument]
    pattern = argument.replace("[", "[[]")  # brackets are common in names, and no pattern there
    return sorted(glob.glob(pattern)) or [argument]  # noqa: PTH207


def write_streams_in_utf_8() -> None:
    """Windows writes to a file or a pipe in a code page, which fails on most of Unicode."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and stream.encoding.lower() != "utf-8":
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
