"""Passing on to the user what the networks' code logs, such as a GPU that does not work."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

NETWORKS_LOGGER = "epviewer.networks"


class _CallbackHandler(logging.Handler):
    def __init__(self, on_warning: Callable[[str], None]) -> None:
        super().__init__(logging.WARNING)
        self._on_warning = on_warning

    def emit(self, record: logging.LogRecord) -> None:
        self._on_warning(record.getMessage())


@contextmanager
def forwarding_network_warnings(on_warning: Callable[[str], None]) -> Iterator[None]:
    """Within the block, call `on_warning` with the text of each warning that is logged."""
    logger = logging.getLogger(NETWORKS_LOGGER)
    handler = _CallbackHandler(on_warning)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
