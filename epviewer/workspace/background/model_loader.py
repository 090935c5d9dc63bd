"""The networks that the window may need. Each loads on first use, in the worker."""

import threading
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from epviewer.geometry.arrays import Floats, Pixels
from epviewer.geometry.frame import Frame
from epviewer.photos.decoder import Photo, read_photo
from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.model_folder import hash_model, read_model_recipe, resolve_model_folder
from epviewer.pursuit.recipes import load_detector
from epviewer.pursuit.settings import DeviceChoice, Recipe
from epviewer.records.labels import Label
from epviewer.records.prompts import SegmenterPrompt
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback
from epviewer.workspace.background.worker import WorkerProcess

if TYPE_CHECKING:
    from epviewer.networks.segmenter import Segmenter


class SegmenterLike(Protocol):
    def embed(self, pixels: Pixels, region: Floats) -> Any: ...

    def segment(self, embedding: Any, prompt: SegmenterPrompt) -> list[Floats]: ...


@dataclass(frozen=True)
class DetectorInfo:
    identity: str
    categories: tuple[Label, ...]


class ModelLoader:
    """`folder` is used for its own recipe, and the shipped model for the other."""

    def __init__(
        self, folder: Path | None = None, recipe: Recipe = Recipe.DEFAULT, device: str = "auto"
    ) -> None:
        self.recipe = read_model_recipe(resolve_model_folder(folder, recipe)) if folder else recipe
        self.device = DeviceChoice(device)
        self.worker = WorkerProcess()
        self.folders = {self.recipe: folder}

    def load_detector(
        self,
        report: ProgressCallback,
        recipe: Recipe | None = None,
        device: DeviceChoice | None = None,
    ) -> RecipeDetector:
        """As `WorkerProcess.keep` gives it."""
        recipe = recipe or self.recipe
        device = device or self.device
        report("Loading the networks", 0, 0)
        return self.worker.call_for_handle(
            _detector, self.folders.get(recipe), recipe, device, report
        )

    def use_model(self, recipe: Recipe, folder: Path | None) -> None:
        """From now on, and for suggestions too."""
        self.folders[recipe] = folder
        self.recipe = recipe

    def load_segmenter(self, report: ProgressCallback) -> SegmenterLike:
        return _FarSegmenter(
            self.worker, self.worker.call_for_handle(_segmenter, self.device, report)
        )

    def close(self) -> None:
        self.worker.close()


@dataclass(frozen=True)
class _FarSegmenter:
    worker: WorkerProcess
    segmenter: "Segmenter"

    def embed(self, pixels: Pixels, region: Floats) -> Any:
        return self.worker.call_for_handle(_embed, self.segmenter, pixels, region)

    def segment(self, embedding: Any, prompt: SegmenterPrompt) -> list[Floats]:
        return self.worker.call(_outlines, self.segmenter, embedding, prompt)


# The rest runs in the worker.

_loading = threading.Lock()
_detectors: dict[Recipe, tuple[tuple[str, DeviceChoice], RecipeDetector]] = {}
_segmenters: dict[DeviceChoice, "Segmenter"] = {}


def describe_detector(detector: RecipeDetector) -> DetectorInfo:
    categories = tuple(Label(c.name, synonyms=c.synonyms) for c in detector.categories)
    return DetectorInfo(detector.model_hash, categories)


def reread_photo(path: Path, frame: Frame) -> Photo:
    """Sending the pixels would hold the window up for longer than reading them again takes here."""
    if (photo := read_photo(path)).frame != frame:
        raise UserError(f"{path}: the file has changed since it was opened; press F5")
    return photo


def _detector(
    folder: Path | None, recipe: Recipe, device: DeviceChoice, report: ProgressCallback
) -> RecipeDetector:
    with _loading:
        wanted = hash_model(resolve_model_folder(folder, recipe)), device
        if recipe not in _detectors or _detectors[recipe][0] != wanted:
            _detectors[recipe] = wanted, load_detector(folder, recipe, device, report)
        return _detectors[recipe][1]


def _segmenter(device: DeviceChoice, report: ProgressCallback) -> "Segmenter":
    if device not in _segmenters:
        report("Loading the segmenter", 0, 0)
        with _loading:
            from epviewer.networks.segmenter import Segmenter

            _segmenters[device] = Segmenter(device, report)
    return _segmenters[device]


def _embed(segmenter: SegmenterLike, pixels: Pixels, region: Floats) -> Any:
    return segmenter.embed(pixels, region)


def _outlines(segmenter: SegmenterLike, embedding: Any, prompt: SegmenterPrompt) -> list[Floats]:
    return segmenter.segment(embedding, prompt)
