"""The networks that the window may need. Each loads on first use, in the worker."""

import threading
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from epviewer.geometry.arrays import Floats, Pixels
from epviewer.geometry.frame import Frame
from epviewer.pursuit.detector import Detector
from epviewer.pursuit.folder import identity, model_folder, recipe_of
from epviewer.pursuit.recipes import load_detector
from epviewer.pursuit.settings import Device, Recipe
from epviewer.scene.errors import UserError
from epviewer.scene.labels import Label
from epviewer.scene.photo import Photo, read_photo
from epviewer.scene.progress import Report
from epviewer.scene.prompts import Prompt
from epviewer.workspace.worker import Worker

if TYPE_CHECKING:
    from epviewer.networks.segmenter import Segmenter


class Outliner(Protocol):
    def embed(self, pixels: Pixels, region: Floats) -> Any: ...

    def outlines(self, embedding: Any, prompt: Prompt) -> list[Floats]: ...


@dataclass(frozen=True)
class Description:
    identity: str
    categories: tuple[Label, ...]


class Models:
    """`folder` is used for its own recipe, and the shipped model for the other."""

    def __init__(
        self, folder: Path | None = None, recipe: Recipe = Recipe.DEFAULT, device: str = "auto"
    ) -> None:
        self.recipe = recipe_of(model_folder(folder, recipe)) if folder else recipe
        self.device, self.worker = Device(device), Worker()
        self.folders = {self.recipe: folder}

    def detector(
        self, report: Report, recipe: Recipe | None = None, device: Device | None = None
    ) -> Detector:
        """As `Worker.keep` gives it."""
        recipe, device = recipe or self.recipe, device or self.device
        report("Loading the networks", 0, 0)
        return self.worker.keep(_detector, self.folders.get(recipe), recipe, device, report)

    def use(self, recipe: Recipe, folder: Path | None) -> None:
        """From now on, and for suggestions too."""
        self.folders[recipe], self.recipe = folder, recipe

    def segmenter(self, report: Report) -> Outliner:
        return _FarSegmenter(self.worker, self.worker.keep(_segmenter, self.device, report))

    def close(self) -> None:
        self.worker.close()


@dataclass(frozen=True)
class _FarSegmenter:
    worker: Worker
    segmenter: "Segmenter"

    def embed(self, pixels: Pixels, region: Floats) -> Any:
        return self.worker.keep(_embed, self.segmenter, pixels, region)

    def outlines(self, embedding: Any, prompt: Prompt) -> list[Floats]:
        return self.worker.call(_outlines, self.segmenter, embedding, prompt)


# The rest runs in the worker.

_loading = threading.Lock()
_detectors: dict[Recipe, tuple[tuple[str, Device], Detector]] = {}
_segmenters: dict[Device, "Segmenter"] = {}


def described(detector: Detector) -> Description:
    categories = tuple(Label(c.name, synonyms=c.synonyms) for c in detector.categories)
    return Description(detector.identity, categories)


def photo_at(path: Path, frame: Frame) -> Photo:
    """Sending the pixels would hold the window up for longer than reading them again takes here."""
    if (photo := read_photo(path)).frame != frame:
        raise UserError(f"{path}: the file has changed since it was opened; press F5")
    return photo


def _detector(folder: Path | None, recipe: Recipe, device: Device, report: Report) -> Detector:
    with _loading:
        wanted = identity(model_folder(folder, recipe)), device
        if recipe not in _detectors or _detectors[recipe][0] != wanted:
            _detectors[recipe] = wanted, load_detector(folder, recipe, device, report)
        return _detectors[recipe][1]


def _segmenter(device: Device, report: Report) -> "Segmenter":
    if device not in _segmenters:
        report("Loading the segmenter", 0, 0)
        with _loading:
            from epviewer.networks.segmenter import Segmenter

            _segmenters[device] = Segmenter(device, report)
    return _segmenters[device]


def _embed(segmenter: Outliner, pixels: Pixels, region: Floats) -> Any:
    return segmenter.embed(pixels, region)


def _outlines(segmenter: Outliner, embedding: Any, prompt: Prompt) -> list[Floats]:
    return segmenter.outlines(embedding, prompt)
