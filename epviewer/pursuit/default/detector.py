"""A model of the default recipe, with its networks."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from epviewer.geometry import regions
from epviewer.geometry.arrays import Ints
from epviewer.geometry.frame import Frame
from epviewer.inference.sightings.answerer import SightingAnswerer
from epviewer.networks.caches import disk_cached_detector
from epviewer.networks.devices import choose_device
from epviewer.networks.ensemble import IS_MIRRORED, DetectorEnsemble
from epviewer.photos.decoder import Photo
from epviewer.pursuit.default.model import DefaultModel
from epviewer.pursuit.default.posterior import DefaultPosterior
from epviewer.pursuit.default.reasoner import create_default_pursuit
from epviewer.pursuit.detector import PREPARING_MESSAGE, CachedAnswerers, RecipeDetector
from epviewer.pursuit.loop import Pursuit
from epviewer.pursuit.model_folder import MANIFEST_FILE
from epviewer.pursuit.settings import PursuitSettings
from epviewer.records.answers import Answerer
from epviewer.records.raw_detections import memoise_detector
from epviewer.records.steps import PatchInputs
from epviewer.records.table import KnownTable
from epviewer.util.files import read_json_record
from epviewer.util.progress import ProgressCallback


class DefaultDetector(RecipeDetector):
    def __init__(self, folder: Path, device: str, report: ProgressCallback) -> None:
        chosen = choose_device(device)
        self.model = read_json_record(folder / MANIFEST_FILE, DefaultModel)
        super().__init__(folder, self.model.priors)
        self.device = chosen.type
        self.ensemble = DetectorEnsemble(
            self.priors.vocabulary, self.priors.distractor_names, chosen, report
        )
        # Every kernel is compiled or loaded now, so that no photo's timings include that.
        report(PREPARING_MESSAGE, 0, 0)
        next(self.pursue(Photo(Path(), np.zeros((8, 8, 3), np.uint8)), PursuitSettings()))

    def create_answerer(self, photo: Photo) -> Answerer:
        return SightingAnswerer(
            self.ensemble.make_patch_detector(photo), photo.frame, self.model.calibrations
        )

    def answerer_factory(self, photo: Photo) -> Callable[[], Answerer]:
        looker = memoise_detector(self.ensemble.make_patch_detector(photo))
        return lambda: SightingAnswerer(looker, photo.frame, self.model.calibrations)

    def patch_inputs(self, frame: Frame, cells: Ints) -> PatchInputs:
        return PatchInputs(
            self.device, regions.input_pixels(frame)[cells].astype(int), IS_MIRRORED[cells]
        )

    def cached_answerers(self, photo: Photo, folder: Path) -> CachedAnswerers:
        looker = disk_cached_detector(
            folder / self.ensemble.identity, lambda: self.ensemble.make_patch_detector(photo)
        )
        return (
            lambda: SightingAnswerer(looker, photo.frame, self.model.calibrations),
            lambda cells: sum(look.seconds for look in looker(cells.tolist())),
        )

    def create_pursuit(
        self,
        answerer: Answerer,
        frame: Frame,
        settings: PursuitSettings,
        known: KnownTable | None = None,
    ) -> Pursuit[DefaultPosterior]:
        return create_default_pursuit(self.model, answerer, frame, settings, known=known)
