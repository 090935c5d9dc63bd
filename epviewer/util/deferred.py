"""Modules that are imported when they are first used, so that the window opens without them.

A package lists such modules in its own `deferred.py`, with real imports for the type checker. A
file that uses one must not touch it while it is itself imported, so its annotations stay text.
"""

from importlib import import_module
from typing import Any

_deferred_names: list[str] = []


class DeferredModule:
    """Stands for a module, which is imported when one of its names is first read."""

    def __init__(self, name: str) -> None:
        self._module_name = name
        _deferred_names.append(name)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # asked of any object by tools, which want no import
            raise AttributeError(name)
        value = getattr(import_module(self._module_name), name)
        setattr(self, name, value)  # so that the next read is as quick as a module's
        return value


def import_deferred_modules() -> None:
    """Import them all now, so that no first use has to wait."""
    for name in _deferred_names:  # which grows meanwhile, if one of them defers others
        import_module(name)
