"""The error for a mistake or a mishap that the user can mend."""


class UserError(Exception):
    """Its message is one line that names the file, where there is one, and the cause."""


def cause(error: Exception) -> str:
    """An error's own words on one line, without the errno and the path."""
    words = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return " ".join(words.split())
