"""A user's Python function as a detector."""

import importlib
import os
import pkgutil
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from PIL import Image

from epviewer.geometry.arrays import Pixels
from epviewer.networks.detectors.interface import DetectorNetwork, NamedBoxes
from epviewer.records.network_choice import DetectorFunction

ROW_FORM = "(name, score, (left, top, right, bottom))"
MAX_SHOWN_LENGTH = 60  # characters of a bad result

_imported_times: dict[str, int | None] = {}  # by module: when its file had last been changed


class FunctionDetector(DetectorNetwork):
    """Calls a function from a PIL image to rows of `ROW_FORM`, in that image's pixels."""

    identity = None  # the function may read files of its own

    def __init__(self, function: DetectorFunction) -> None:
        self._function = function

    def detect(self, patches: Sequence[Pixels]) -> list[NamedBoxes]:
        return [self._detect_one(Image.fromarray(patch)) for patch in patches]

    def _detect_one(self, patch: Image.Image) -> NamedBoxes:
        patch_sides = np.tile(patch.size, 2)  # taken first, as the function may shrink its image
        result: Any = self._function(patch)
        if isinstance(result, str | bytes | dict) or not hasattr(result, "__iter__"):
            raise ValueError(f"it returned {_shown(result)}, and not a list of {ROW_FORM}")
        rows = [_parse_row(row) for row in result]
        columns = {name: index for index, name in enumerate(dict.fromkeys(row[0] for row in rows))}
        pixel_boxes = np.zeros((len(rows), 4))
        scores = np.zeros((len(rows), len(columns)))
        for index, (name, score, box) in enumerate(rows):
            pixel_boxes[index] = box
            scores[index, columns[name]] = score
        return NamedBoxes(list(columns), pixel_boxes / patch_sides, scores)


def _parse_row(row: Any) -> tuple[str, float, list[float]]:
    try:
        name, score, (left, top, right, bottom) = row
        if isinstance(name, str):
            return name, float(score), [float(left), float(top), float(right), float(bottom)]
    except (TypeError, ValueError):
        pass
    raise ValueError(f"it returned {_shown(row)} where {ROW_FORM} belongs")


def _shown(value: object) -> str:
    return repr(value)[:MAX_SHOWN_LENGTH]


def import_function(name: str) -> DetectorFunction:
    """Import "module:function". The module may be in the working folder. This runs its code.

    A module that has been edited since the last call is run again.
    """
    if os.getcwd() not in sys.path:  # noqa: PTH109
        sys.path.append(os.getcwd())  # noqa: PTH109
    importlib.invalidate_caches()
    module = importlib.import_module(name.partition(":")[0])
    modified = _modification_time(module)
    if _imported_times.setdefault(module.__name__, modified) != modified:
        importlib.reload(module)
        _imported_times[module.__name__] = modified
    function: DetectorFunction = pkgutil.resolve_name(name)
    if not callable(function):
        raise ValueError("it is no function")
    return function


def _modification_time(module: ModuleType) -> int | None:
    file = getattr(module, "__file__", None)
    return Path(file).stat().st_mtime_ns if file and os.path.isfile(file) else None
