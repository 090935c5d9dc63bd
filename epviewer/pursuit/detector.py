"""A model folder, loaded and ready to run on photos."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from epviewer.inference.particles import Effort
from epviewer.networks.answering import PatchNetworks
from epviewer.networks.devices import choose_device
from epviewer.networks.trunks import Trunk
from epviewer.pursuit.loop import Pursuit
from epviewer.pursuit.model import HEADS, identity, model_folder, read_manifest, read_scene_model
from epviewer.pursuit.settings import Method, Settings
from epviewer.scene.photo import Photo
from epviewer.scene.progress import Report, silent
from epviewer.scene.steps import Step
from epviewer.scene.table import KnownTable


class Detector:
    def __init__(
        self, folder: Path | None = None, device: str = "auto", report: Report = silent
    ) -> None:
        """With no folder, the model that epviewer ships."""
        folder, chosen = model_folder(folder), choose_device(device)
        self.scene_model = read_scene_model(folder)
        self.categories = self.scene_model.priors.categories
        self.names = self.scene_model.priors.names
        trunk = Trunk(read_manifest(folder).trunk, chosen, report)
        self.networks = PatchNetworks(trunk, folder / HEADS, len(self.names))
        self.identity = identity(folder)
        report("Preparing the sampler (the first time takes half a minute)", 0, 0)
        self._warm_up()

    def steps(
        self, photo: Photo, settings: Settings, known: KnownTable | None = None
    ) -> Iterator[Step]:
        answerer = self.networks.answerer(photo)
        return Pursuit(self.scene_model, answerer, photo.frame, settings, known=known).steps()

    def _warm_up(self) -> None:
        """Compile or load every kernel, so that no photo's timings include that."""
        photo = Photo(Path(), np.zeros((8, 1024, 3), np.uint8))
        answerer, effort = self.networks.answerer(photo), Effort(particles=1, samples=1)
        pursuit = Pursuit(self.scene_model, answerer, photo.frame, Settings(Method.PRIOR), effort)
        next(pursuit.steps())
