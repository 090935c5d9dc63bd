"""A model of the default recipe, with its networks."""

import copy
import hashlib
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from epviewer.geometry import regions
from epviewer.geometry.arrays import Ints
from epviewer.geometry.frame import Frame
from epviewer.networks.caches import disk_cached_detector
from epviewer.networks.detectors.ensemble import DetectorEnsemble
from epviewer.networks.detectors.patches import IS_MIRRORED
from epviewer.networks.runtime.devices import choose_device
from epviewer.networks.segmenter import Segmenter
from epviewer.photos.decoder import Photo
from epviewer.priors.added_categories import add_categories, synonym_notes
from epviewer.pursuit.default import adapting
from epviewer.pursuit.default.model import DefaultModel
from epviewer.pursuit.default.networks_alone import detect_whole_photo
from epviewer.pursuit.default.photo_evidence import PhotoAnswerer, PhotoEvidence
from epviewer.pursuit.default.posterior import DefaultPosterior
from epviewer.pursuit.default.reasoner import create_default_pursuit
from epviewer.pursuit.detector import PREPARING_MESSAGE, CachedAnswerers, RecipeDetector
from epviewer.pursuit.loop import Pursuit
from epviewer.pursuit.model_folder import (
    MANIFEST_FILE,
    MODEL_HASH_DIGITS,
    hash_model,
    resolve_model_folder,
)
from epviewer.pursuit.settings import PursuitMethod, PursuitSettings
from epviewer.records.answers import Answerer
from epviewer.records.findings import PhotoFindings
from epviewer.records.masks import MaskSource
from epviewer.records.network_choice import DEFAULT_NETWORKS, NO_OPTIONS, DetectorOptions
from epviewer.records.raw_detections import PatchDetector, memoise_detector
from epviewer.records.steps import PatchInputs
from epviewer.records.table import KnownTable
from epviewer.util.files import read_json_record
from epviewer.util.progress import ProgressCallback, ignore_progress


class DefaultDetector(RecipeDetector):
    """Pretrained detectors answer with sightings, which `DefaultReasoner` explains."""

    def __init__(
        self,
        folder: Path,
        device: str,
        on_progress: ProgressCallback,
        options: DetectorOptions = NO_OPTIONS,
    ) -> None:
        self.device = choose_device(device)
        fitted = read_json_record(folder / MANIFEST_FILE, DefaultModel)
        priors = add_categories(fitted.priors, options.find)
        choices = adapting.choose_networks(fitted, options.networks, folder)
        super().__init__(folder, priors)
        self.ensemble = DetectorEnsemble(
            choices, priors.vocabulary, priors.distractor_names, self.device, on_progress
        )
        self.network_names = self.ensemble.names
        self.model, self.notes = adapting.adapt_model(
            fitted, priors, self.network_names, self.ensemble.can_name()
        )
        self.notes += synonym_notes(fitted.priors, options.find)
        self._hash_changes(options)
        self._segmenter: Segmenter | None = None
        self._evidence_ahead: deque[PhotoEvidence] = deque(maxlen=2)  # this photo's and the next's
        on_progress(PREPARING_MESSAGE, 0, 0)
        self._warm_up()

    def prepare(self, settings: PursuitSettings, on_progress: ProgressCallback) -> None:
        if _uses_masks(settings):
            self._load_segmenter(on_progress)

    def look_ahead(self, photo: Photo, settings: PursuitSettings) -> None:
        if not _uses_masks(settings):
            return
        evidence = PhotoEvidence(photo, self._make_masks)
        with suppress(Exception):  # the pursuit meets the same error, and reports it in its place
            evidence.read_all()
        self._evidence_ahead.append(evidence)

    def with_shipped_model(self) -> RecipeDetector | None:
        folder = resolve_model_folder(None)
        shipped_hash = hash_model(folder)
        if hash_model(self.folder) == shipped_hash:
            return None
        shipped = read_json_record(folder / MANIFEST_FILE, DefaultModel)
        has_same_words = shipped.priors.vocabulary == self.priors.vocabulary
        has_same_networks = list(shipped.networks) == self.network_names
        if not (has_same_words and has_same_networks):
            return None
        detector = copy.copy(self)
        detector.folder = folder
        detector.model_hash = shipped_hash
        detector.model = shipped
        detector.priors = shipped.priors
        detector.categories = shipped.priors.categories
        return detector

    def create_answerer(self, photo: Photo) -> Answerer:
        return self._answerer_factory(self.ensemble.make_patch_detector(photo), photo)()

    def answerer_factory(self, photo: Photo) -> Callable[[], Answerer]:
        patch_detector = memoise_detector(self.ensemble.make_patch_detector(photo))
        return self._answerer_factory(patch_detector, photo)

    def cached_answerers(self, photo: Photo, folder: Path) -> CachedAnswerers:
        patch_detector = self._cached_patch_detector(photo, folder)

        def network_seconds(cells: Ints) -> float:
            return sum(raw_detections.seconds for raw_detections in patch_detector(cells.tolist()))

        return self._answerer_factory(patch_detector, photo), network_seconds

    def detect_alone(self, photo: Photo, folder: Path | None = None) -> dict[str, PhotoFindings]:
        patch_detector = self._cached_patch_detector(photo, folder)
        can_name = self.ensemble.can_name()
        return detect_whole_photo(patch_detector, photo.frame, self.network_names, can_name)

    def patch_inputs(self, frame: Frame, cells: Ints) -> PatchInputs:
        return PatchInputs(
            device=self.device,
            input_pixels=regions.input_pixels(frame)[cells].astype(int),
            is_mirrored=IS_MIRRORED[cells],
        )

    def create_pursuit(
        self,
        answerer: Answerer,
        frame: Frame,
        settings: PursuitSettings,
        known: KnownTable | None = None,
    ) -> Pursuit[DefaultPosterior]:
        evidence = getattr(answerer, "evidence", None)  # of a `PhotoAnswerer`, wrapped or not
        return create_default_pursuit(
            self.model, answerer, frame, settings, known=known, evidence=evidence
        )

    def _cached_patch_detector(self, photo: Photo, folder: Path | None) -> PatchDetector:
        ensemble = self.ensemble
        if folder and ensemble.is_repeatable:
            return disk_cached_detector(
                folder / ensemble.identity, lambda: ensemble.make_patch_detector(photo)
            )
        return memoise_detector(ensemble.make_patch_detector(photo))

    def _answerer_factory(
        self, patch_detector: PatchDetector, photo: Photo
    ) -> Callable[[], Answerer]:
        evidence = self._evidence_of(photo)
        return lambda: PhotoAnswerer(patch_detector, evidence, self.model.calibrations)

    def _evidence_of(self, photo: Photo) -> PhotoEvidence:
        for evidence in self._evidence_ahead.copy():  # another thread may add to it
            if evidence.photo is photo:
                self._evidence_ahead.remove(evidence)
                return evidence
        return PhotoEvidence(photo, self._make_masks)

    def _make_masks(self, photo: Photo) -> MaskSource:
        return self._load_segmenter(ignore_progress).mask_source(photo.pixels)

    def _load_segmenter(self, on_progress: ProgressCallback) -> Segmenter:
        if self.segmenter_loader:
            return self.segmenter_loader(on_progress)
        if self._segmenter is None:
            self._segmenter = Segmenter(self.device, on_progress)
        return self._segmenter

    def _hash_changes(self, options: DetectorOptions) -> None:
        """Let the model's hash tell of other networks and categories too."""
        named_networks = zip(self.network_names, self.ensemble.networks, strict=True)
        identities = [one.identity for name, one in named_networks if name not in DEFAULT_NETWORKS]
        if options or identities:
            changes = ascii((self.model_hash, self.network_names, identities, self.category_names))
            self.model_hash = hashlib.sha256(changes.encode()).hexdigest()[:MODEL_HASH_DIGITS]

    def _warm_up(self) -> None:
        """Compile or load the chains' kernels now, so that no photo's timings include that."""
        blank_photo = Photo(Path(), np.zeros((8, 8, 3), np.uint8))
        next(self.pursue(blank_photo, PursuitSettings(boxes_only=True)))


def _uses_masks(settings: PursuitSettings) -> bool:
    has_no_scene = settings.method in (PursuitMethod.CNN, PursuitMethod.PRIOR)
    return not (settings.boxes_only or has_no_scene)
