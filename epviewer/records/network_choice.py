"""Which networks answer a pursuit's questions, and what else they are to look for."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from epviewer.util.errors import UserError
from epviewer.util.text import format_list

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

    @property
    def short_name(self) -> str:
        """What a title calls it: "detr" or "owl", a folder's last part, or else its name."""
        short_names = {name: short_name for short_name, name in SHORT_NAMES.items()}
        if Path(self.name).is_absolute():
            return Path(self.name).name
        return short_names.get(self.name, self.name)

    def local_files(self) -> list[Path]:
        """A folder's files, or the file that a function's module would have in the working one."""
        if self.is_code:
            module = self.name.partition(":")[0]
            return [Path(module.replace(".", "/") + ".py")]
        return list(Path(self.name).glob("*")) if Path(self.name).is_absolute() else []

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
        if isinstance(source, str) and _FUNCTION_NAME.fullmatch(text):
            return cls(text.replace(".py:", ":"))  # the module's file is taken for the module
        if isinstance(source, str) and _HUB_NAME.fullmatch(text):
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

    @property
    def has_code(self) -> bool:
        """Whether one of the networks is a function of the user's."""
        return any(choice.is_code for choice in self.networks)

    @property
    def title(self) -> str:
        """As in "with detr and owl, finding candle". Empty if nothing is changed."""
        parts = []
        if self.networks:
            parts.append(f"with {format_list([choice.short_name for choice in self.networks])}")
        if self.find:
            parts.append(f"finding {format_list(self.find)}")
        return ", ".join(parts)

    @classmethod
    def parse(
        cls,
        networks: NetworkSource | Iterable[NetworkSource] | None = None,
        find: str | Iterable[str] | None = None,
    ) -> "DetectorOptions":
        """The options as a user gave them: one, several or none. A repeated one counts once."""
        if isinstance(networks, str | os.PathLike) or callable(networks):
            networks = [networks]
        if isinstance(find, str):
            find = [find]
        choices = dict.fromkeys(NetworkChoice.parse(source) for source in networks or ())
        words = dict.fromkeys(" ".join(word.split()) for word in find or ())
        if "" in words:
            raise UserError("a category to find needs a name")
        return cls(networks=tuple(choices), find=tuple(words))


NO_OPTIONS = DetectorOptions()
