"""A model of the dissertation's recipe, with its networks."""

from pathlib import Path
from time import perf_counter

import numpy as np

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats, Ints
from epviewer.geometry.frame import Frame
from epviewer.inference.mrf.particles import MrfSamplerSettings
from epviewer.networks.caches import kept_arrays
from epviewer.networks.devices import choose_device
from epviewer.networks.patch_heads.answerers import PatchNetworks, PrecomputedAnswerer
from epviewer.networks.patch_heads.trunks import Trunk
from epviewer.photos.decoder import Photo
from epviewer.pursuit.detector import PREPARING_MESSAGE, CachedAnswerers, RecipeDetector
from epviewer.pursuit.dissertation.model import read_dissertation_model, read_manifest
from epviewer.pursuit.dissertation.reasoner import (
    DissertationPosterior,
    create_dissertation_pursuit,
)
from epviewer.pursuit.loop import Pursuit
from epviewer.pursuit.model_folder import HEADS_FILE
from epviewer.pursuit.settings import PursuitMethod, PursuitSettings
from epviewer.records.answers import Answerer
from epviewer.records.steps import PatchInputs
from epviewer.records.table import KnownTable
from epviewer.util.progress import ProgressCallback


class DissertationDetector(RecipeDetector):
    def __init__(self, folder: Path, device: str, report: ProgressCallback) -> None:
        chosen = choose_device(device)
        self.model = read_dissertation_model(folder)
        trunk = Trunk(read_manifest(folder).trunk, chosen, report)
        self.networks = PatchNetworks(
            trunk, folder / HEADS_FILE, len(self.model.priors.category_names)
        )
        super().__init__(folder, self.model.priors)
        # Every kernel is compiled or loaded now, so that no photo's timings include that.
        report(PREPARING_MESSAGE, 0, 0)
        photo = Photo(Path(), np.zeros((8, 1024, 3), np.uint8))
        effort = MrfSamplerSettings(1, samples_per_particle=1)
        answerer = self.create_answerer(photo)
        settings = PursuitSettings(PursuitMethod.PRIOR)
        next(
            create_dissertation_pursuit(self.model, answerer, photo.frame, settings, effort).steps()
        )

    def create_answerer(self, photo: Photo) -> Answerer:
        return self.networks.make_answerer(photo)

    def patch_inputs(self, frame: Frame, cells: Ints) -> PatchInputs:
        trunk = self.networks.trunk
        pixels = np.full(len(cells), trunk.spec.patch_size)
        return PatchInputs(trunk.device.type, pixels, np.zeros(len(cells), bool))

    def cached_answerers(self, photo: Photo, folder: Path) -> CachedAnswerers:
        def every_output() -> dict[str, Floats]:
            started = perf_counter()
            outputs = self.networks.predict_all_cells(photo)
            seconds = (perf_counter() - started) / annocells.overlaps_photo(photo.frame).sum()
            return {"outputs": outputs, "seconds": seconds}

        kept = kept_arrays(folder / f"{self.model_hash}.npz", every_output)
        seconds = float(kept["seconds"])
        return lambda: PrecomputedAnswerer(kept["outputs"]), lambda cells: len(cells) * seconds

    def create_pursuit(
        self,
        answerer: Answerer,
        frame: Frame,
        settings: PursuitSettings,
        known: KnownTable | None = None,
    ) -> Pursuit[DissertationPosterior]:
        return create_dissertation_pursuit(self.model, answerer, frame, settings, known=known)
