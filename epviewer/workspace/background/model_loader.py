"""The networks that the window may need. Each loads on first use, in the worker."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from epviewer.geometry.arrays import Floats, Pixels
from epviewer.geometry.frame import Frame
from epviewer.photos.decoder import Photo, read_photo
from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.model_folder import hash_model, read_model_recipe, resolve_model_folder
from epviewer.pursuit.recipe_spec import DEFAULT_RECIPE
from epviewer.pursuit.recipes import load_detector
from epviewer.pursuit.settings import DeviceChoice, PursuitSettings, Recipe
from epviewer.records.labels import Label
from epviewer.records.network_choice import NO_OPTIONS, DetectorOptions
from epviewer.records.prompts import SegmenterPrompt
from epviewer.util.errors import UserError
from epviewer.util.logged_warnings import forwarding_network_warnings
from epviewer.util.progress import ProgressCallback
from epviewer.workspace.background.network_selection import NetworkSelection
from epviewer.workspace.background.worker import WorkerProcess

if TYPE_CHECKING:
    from epviewer.workspace.background.shared_segmenter import SharedSegmenter

KEPT_EMBEDDINGS = 8  # of the photos that the user has open, or soon will
HANGING_SECONDS = 10  # for which a user's function may go on after Cancel


class SegmenterLike(Protocol):
    """The methods of `networks.segmenter.Segmenter`, without importing torch."""

    def embed(self, pixels: Pixels, region: Floats) -> Any: ...

    def segment(self, embedding: Any, prompt: SegmenterPrompt) -> list[Floats]: ...


@dataclass(frozen=True)
class DetectorInfo:
    """What the window knows of a detector that stays in the worker."""

    identity: str  # the model's hash
    categories: tuple[Label, ...]
    network_names: tuple[str, ...] = ()


class ModelLoader:
    """Owns the worker, and knows which model to load there for each recipe.

    `folder` is used for its own recipe, and the shipped model for any other.
    """

    def __init__(
        self,
        folder: Path | None = None,
        recipe: Recipe = DEFAULT_RECIPE,
        device: str = "auto",
        options: DetectorOptions = NO_OPTIONS,
    ) -> None:
        self.recipe = read_model_recipe(resolve_model_folder(folder, recipe)) if folder else recipe
        self.recipe.check_options(options)
        self.networks = NetworkSelection(options)
        self.device = DeviceChoice(device)
        self.worker = WorkerProcess()
        self.folders = {self.recipe: folder}  # None or no entry stands for the shipped model

    def load_detector(
        self,
        on_progress: ProgressCallback,
        recipe: Recipe | None = None,
        device: DeviceChoice | None = None,
        options: DetectorOptions = NO_OPTIONS,
    ) -> RecipeDetector:
        """A handle to the detector, which serves only as an argument of calls to the worker."""
        recipe = recipe or self.recipe
        device = device or self.device
        self.networks.check_trusted(options)
        on_progress("Loading the networks", 0, 0)
        detector = self.worker.call_for_handle(
            _get_detector, self.folders.get(recipe), recipe, device, options, on_progress
        )
        self.networks.set_notes(self.worker.call(_get_notes, detector))
        return detector

    def use_model(self, recipe: Recipe, folder: Path | None) -> None:
        """Use this model from now on, for suggestions too. None is the shipped one."""
        self.folders[recipe] = folder
        self.recipe = recipe

    def load_segmenter(self, on_progress: ProgressCallback) -> SegmenterLike:
        """A segmenter whose methods run in the worker."""
        handle = self.worker.call_for_handle(_get_segmenter, self.device, on_progress)
        self.networks.add_notes(self.worker.call(_get_notes, None))
        return _RemoteSegmenter(self.worker, handle)

    def keep_embedding(self, file: Path, on_progress: ProgressCallback) -> None:
        """Embed a whole photo now, so that neither the Segment tool nor a pursuit has to."""
        segmenter = self.worker.call_for_handle(_get_segmenter, self.device, on_progress)
        self.worker.call(_keep_embedding, segmenter, file)

    def stop_hanging_function(self) -> None:
        """After Cancel: a function of the user's may never return, and would block every job."""
        if self.networks.options.has_code:
            self.worker.end_if_silent(HANGING_SECONDS)

    def close(self) -> None:
        self.worker.close()


@dataclass(frozen=True)
class _RemoteSegmenter:
    worker: WorkerProcess
    handle: "SharedSegmenter"

    def embed(self, pixels: Pixels, region: Floats) -> Any:
        return self.worker.call_for_handle(_embed, self.handle, pixels, region)

    def segment(self, embedding: Any, prompt: SegmenterPrompt) -> list[Floats]:
        return self.worker.call(_segment, self.handle, embedding, prompt)


# The rest runs in the worker.

_loading_lock = threading.Lock()
_segmenter_lock = threading.Lock()  # a click is not to wait while a detector loads
_cached_detectors: dict[Recipe, "_CachedDetector"] = {}
_cached_segmenters: dict[DeviceChoice, "SharedSegmenter"] = {}
_logged_warnings: list[str] = []  # such as why the GPU is not used, which is logged only once


@dataclass(frozen=True)
class _CachedDetector:
    key: object  # all that it was made from
    detector: RecipeDetector


def describe_detector(detector: RecipeDetector) -> DetectorInfo:
    categories = tuple(
        Label(category.name, synonyms=category.synonyms) for category in detector.categories
    )
    return DetectorInfo(detector.model_hash, categories, tuple(detector.network_names))


def prepare_detector(
    detector: RecipeDetector, settings: PursuitSettings, on_progress: ProgressCallback
) -> None:
    """Load any further network that a pursuit with these settings needs."""
    with _loading_lock, forwarding_network_warnings(_logged_warnings.append):
        detector.prepare(settings, on_progress)


def reread_photo(path: Path, frame: Frame) -> Photo:
    """Decode in the worker a photo that the window has open, and check that its size is the same.

    Sending the pixels would hold the window up for longer than reading them again takes here.
    """
    photo = read_photo(path)
    if photo.frame != frame:
        raise UserError(f"{path}: the file has changed since it was opened; press F5")
    return photo


def _get_detector(
    folder: Path | None,
    recipe: Recipe,
    device: DeviceChoice,
    options: DetectorOptions,
    on_progress: ProgressCallback,
) -> RecipeDetector:
    with _loading_lock, forwarding_network_warnings(_logged_warnings.append):
        model_hash = hash_model(resolve_model_folder(folder, recipe))
        key = (model_hash, device, options, _modification_times(options))
        cached = _cached_detectors.get(recipe)
        if not cached or cached.key != key:
            detector = load_detector(folder, recipe, device, on_progress, options)
            detector.segmenter_loader = partial(_get_segmenter, device)
            cached = _CachedDetector(key, detector)
            _cached_detectors[recipe] = cached
        return cached.detector


def _modification_times(options: DetectorOptions) -> list[int]:
    """Of the networks' files, so that a function that the user has mended is loaded again."""
    files = [file for choice in options.networks for file in choice.local_files()]
    return [file.stat().st_mtime_ns for file in files if file.exists()]


def _get_notes(detector: RecipeDetector | None) -> list[str]:
    return [*_logged_warnings, *(detector.notes if detector else [])]


def _get_segmenter(device: DeviceChoice, on_progress: ProgressCallback) -> "SharedSegmenter":
    with _segmenter_lock:
        if device not in _cached_segmenters:
            on_progress("Loading the segmenter", 0, 0)
            with forwarding_network_warnings(_logged_warnings.append):
                from epviewer.workspace.background.shared_segmenter import SharedSegmenter

                _cached_segmenters[device] = SharedSegmenter(device, on_progress, KEPT_EMBEDDINGS)
        return _cached_segmenters[device]


def _keep_embedding(segmenter: "SharedSegmenter", file: Path) -> None:
    with suppress(UserError):  # a photo's fault is reported when the user goes to it
        photo = read_photo(file)
        segmenter.embed_and_keep(photo.pixels, photo.frame.pixel_box)


def _embed(segmenter: "SharedSegmenter", pixels: Pixels, region: Floats) -> Any:
    with segmenter.right_of_way.taken():
        return segmenter.embed_and_keep(pixels, region)


def _segment(segmenter: "SharedSegmenter", embedding: Any, prompt: SegmenterPrompt) -> list[Floats]:
    with segmenter.right_of_way.taken():
        return segmenter.segment(embedding, prompt)
