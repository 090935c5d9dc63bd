"""A model of the dissertation's recipe, with its networks."""

from pathlib import Path
from time import perf_counter

import numpy as np

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats, Ints
from epviewer.geometry.frame import Frame
from epviewer.inference.particles import Effort
from epviewer.networks.answering import PatchNetworks, StoredAnswerer
from epviewer.networks.caches import kept_arrays
from epviewer.networks.devices import choose_device
from epviewer.networks.trunks import Trunk
from epviewer.pursuit.detector import PREPARING, Cached, Detector
from epviewer.pursuit.dissertation.model import read_manifest, read_scene_model
from epviewer.pursuit.dissertation.reasoner import Knowledge, dissertation_pursuit
from epviewer.pursuit.folder import HEADS
from epviewer.pursuit.loop import Pursuit
from epviewer.pursuit.settings import Method, Settings
from epviewer.scene.answers import Answerer
from epviewer.scene.photo import Photo
from epviewer.scene.progress import Report
from epviewer.scene.steps import Exposure
from epviewer.scene.table import KnownTable


class DissertationDetector(Detector):
    def __init__(self, folder: Path, device: str, report: Report) -> None:
        chosen, self.model = choose_device(device), read_scene_model(folder)
        trunk = Trunk(read_manifest(folder).trunk, chosen, report)
        self.networks = PatchNetworks(trunk, folder / HEADS, len(self.model.priors.names))
        super().__init__(folder, self.model.priors)
        # Every kernel is compiled or loaded now, so that no photo's timings include that.
        report(PREPARING, 0, 0)
        photo, effort = Photo(Path(), np.zeros((8, 1024, 3), np.uint8)), Effort(1, samples=1)
        answerer, settings = self.answerer(photo), Settings(Method.PRIOR)
        next(dissertation_pursuit(self.model, answerer, photo.frame, settings, effort).steps())

    def answerer(self, photo: Photo) -> Answerer:
        return self.networks.answerer(photo)

    def exposure(self, frame: Frame, cells: Ints) -> Exposure:
        trunk = self.networks.trunk
        pixels = np.full(len(cells), trunk.choice.patch_size)
        return Exposure(trunk.device.type, pixels, np.zeros(len(cells), bool))

    def cached(self, photo: Photo, folder: Path) -> Cached:
        def every_output() -> dict[str, Floats]:
            started, outputs = perf_counter(), self.networks.every_output(photo)
            seconds = (perf_counter() - started) / annocells.askable(photo.frame).sum()
            return {"outputs": outputs, "seconds": seconds}

        kept = kept_arrays(folder / f"{self.identity}.npz", every_output)
        seconds = float(kept["seconds"])
        return lambda: StoredAnswerer(kept["outputs"]), lambda cells: len(cells) * seconds

    def pursuit(
        self, answerer: Answerer, frame: Frame, settings: Settings, known: KnownTable | None = None
    ) -> Pursuit[Knowledge]:
        return dissertation_pursuit(self.model, answerer, frame, settings, known=known)
