"""The error for a mistake or a mishap that the user can put right."""


class UserError(Exception):
    """An error to show without a traceback: one line with the file, if any, and the cause."""


def cause(error: BaseException) -> str:
    """An error's message on one line, without the errno and the path."""
    message = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return " ".join(message.split())
