"""A model of the default recipe, with its networks."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from epviewer.geometry import regions
from epviewer.geometry.arrays import Ints
from epviewer.geometry.frame import Frame
from epviewer.inference.sightings.answering import SightingAnswerer
from epviewer.networks.caches import cached_looker
from epviewer.networks.devices import choose_device
from epviewer.networks.lookout import MIRRORED, Lookout
from epviewer.pursuit.default.knowledge import Knowledge
from epviewer.pursuit.default.model import SightingModel
from epviewer.pursuit.default.reasoner import default_pursuit
from epviewer.pursuit.detector import PREPARING, Cached, Detector
from epviewer.pursuit.folder import MANIFEST
from epviewer.pursuit.loop import Pursuit
from epviewer.pursuit.settings import Settings
from epviewer.scene.answers import Answerer
from epviewer.scene.files import read_record
from epviewer.scene.looks import remembering
from epviewer.scene.photo import Photo
from epviewer.scene.progress import Report
from epviewer.scene.steps import Exposure
from epviewer.scene.table import KnownTable


class DefaultDetector(Detector):
    def __init__(self, folder: Path, device: str, report: Report) -> None:
        chosen, self.model = choose_device(device), read_record(folder / MANIFEST, SightingModel)
        super().__init__(folder, self.model.priors)
        self.device = chosen.type
        self.lookout = Lookout(self.priors.words, self.priors.rival_words, chosen, report)
        # Every kernel is compiled or loaded now, so that no photo's timings include that.
        report(PREPARING, 0, 0)
        next(self.steps(Photo(Path(), np.zeros((8, 8, 3), np.uint8)), Settings()))

    def answerer(self, photo: Photo) -> Answerer:
        return SightingAnswerer(self.lookout.looker(photo), photo.frame, self.model.calibrations)

    def answerers(self, photo: Photo) -> Callable[[], Answerer]:
        looker = remembering(self.lookout.looker(photo))
        return lambda: SightingAnswerer(looker, photo.frame, self.model.calibrations)

    def exposure(self, frame: Frame, cells: Ints) -> Exposure:
        return Exposure(
            self.device, regions.input_pixels(frame)[cells].astype(int), MIRRORED[cells]
        )

    def cached(self, photo: Photo, folder: Path) -> Cached:
        looker = cached_looker(folder / self.lookout.identity, lambda: self.lookout.looker(photo))
        return (
            lambda: SightingAnswerer(looker, photo.frame, self.model.calibrations),
            lambda cells: sum(look.seconds for look in looker(cells.tolist())),
        )

    def pursuit(
        self, answerer: Answerer, frame: Frame, settings: Settings, known: KnownTable | None = None
    ) -> Pursuit[Knowledge]:
        return default_pursuit(self.model, answerer, frame, settings, known=known)
