"""Which networks answer a pursuit's questions, and what else they are to look for."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from epviewer.util.errors import UserError

if TYPE_CHECKING:
    from PIL import Image

DETR = "facebook/detr-resnet-50"
OWL = "google/owlvit-base-patch32"
DEFAULT_NETWORKS = (DETR, OWL)
SHORT_NAMES = {"detr": DETR, "owl": OWL}

# From a patch to rows of a name, a score from 0 to 1, and a box in the patch's pixels.
DetectorFunction = Callable[["Image.Image"], Iterable[tuple[str, float, Sequence[float]]]]
NetworkSource = str | os.PathLike[str] | DetectorFunction

_FUNCTION_NAME = re.compile(r"[\w.]+:[\w.<>]+")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@dataclass(frozen=True)
class NetworkChoice:
    """One network: a name on the model hub, a folder's absolute path, or "module:function"."""

    name: str
    function: DetectorFunction | None = None  # if it was given, and need not be imported

    @property
    def is_code(self) -> bool:
        """Whether loading it runs Python code that is not ours or a library's."""
        return self.function is not None or _FUNCTION_NAME.fullmatch(self.name) is not None

    @classmethod
    def parse(cls, source: NetworkSource) -> "NetworkChoice":
        """The choice that a user means. Nothing is imported or downloaded."""
        if callable(source):
            named = source if hasattr(source, "__qualname__") else type(source)
            return cls(f"{named.__module__}:{named.__qualname__}", source)
        text = os.fspath(source).strip()
        if isinstance(source, str) and (text in SHORT_NAMES or text in DEFAULT_NETWORKS):
            return cls(SHORT_NAMES.get(text, text))
        if text and os.path.isdir(os.path.expanduser(text)):  # noqa: PTH111
            return cls(str(Path(text).expanduser().resolve()))
        if isinstance(source, str) and (
            _FUNCTION_NAME.fullmatch(text) or _HUB_NAME.fullmatch(text)
        ):
            return cls(text)
        raise UserError(
            f"network {text}: there is no such folder, and it is neither a name on the model hub, "
            "as in owner/model, nor module:function"
        )


@dataclass(frozen=True)
class DetectorOptions:
    """What a user changes about a model without training it."""

    networks: tuple[NetworkChoice, ...] = ()  # in place of the model's own
    find: tuple[str, ...] = ()  # further categories

    def __bool__(self) -> bool:
        return bool(self.networks or self.find)

    @classmethod
    def parse(
        cls, networks: Iterable[NetworkSource] = (), find: Iterable[str] = ()
    ) -> "DetectorOptions":
        """The options as a user gave them. What is given twice counts once."""
        choices = dict.fromkeys(NetworkChoice.parse(source) for source in networks)
        words = dict.fromkeys(" ".join(word.split()) for word in find)
        if "" in words:
            raise UserError("a category to find needs a name")
        return cls(networks=tuple(choices), find=tuple(words))


NO_OPTIONS = DetectorOptions()
