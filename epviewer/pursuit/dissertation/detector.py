"""A model of the dissertation's recipe, with its networks."""

from pathlib import Path
from time import perf_counter

import numpy as np

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats, Ints
from epviewer.geometry.frame import Frame
from epviewer.inference.mrf.particles import MrfSamplerSettings
from epviewer.networks.caches import kept_arrays
from epviewer.networks.patch_heads.trunks import Trunk
from epviewer.networks.runtime.devices import choose_device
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
    """CatNet, ScaleNet and TableNet give the answers, which `DissertationReasoner` weighs."""

    def __init__(self, folder: Path, device: str, on_progress: ProgressCallback) -> None:
        device = choose_device(device)
        self.model = read_dissertation_model(folder)
        trunk = Trunk(read_manifest(folder).trunk, device, on_progress)
        # It imports torch, for which a download, or the news that there is no network, would wait.
        from epviewer.networks.patch_heads.answerers import PatchNetworks

        category_count = len(self.model.priors.category_names)
        self.networks = PatchNetworks(trunk, folder / HEADS_FILE, category_count)
        super().__init__(folder, self.model.priors)
        on_progress(PREPARING_MESSAGE, 0, 0)
        self._warm_up()

    def create_answerer(self, photo: Photo) -> Answerer:
        return self.networks.make_answerer(photo)

    def cached_answerers(self, photo: Photo, folder: Path) -> CachedAnswerers:
        from epviewer.networks.patch_heads.answerers import PrecomputedAnswerer

        def predict_all_cells() -> dict[str, Floats]:
            started = perf_counter()
            outputs = self.networks.predict_all_cells(photo)
            seconds = (perf_counter() - started) / annocells.overlaps_photo(photo.frame).sum()
            return {"outputs": outputs, "seconds": seconds}

        cached = kept_arrays(folder / f"{self.model_hash}.npz", predict_all_cells)
        seconds_per_cell = float(cached["seconds"])

        def network_seconds(cells: Ints) -> float:
            return len(cells) * seconds_per_cell

        return lambda: PrecomputedAnswerer(cached["outputs"]), network_seconds

    def patch_inputs(self, frame: Frame, cells: Ints) -> PatchInputs:
        trunk = self.networks.trunk
        return PatchInputs(
            device=trunk.device,
            input_pixels=np.full(len(cells), trunk.spec.patch_size),
            is_mirrored=np.zeros(len(cells), bool),
        )

    def create_pursuit(
        self,
        answerer: Answerer,
        frame: Frame,
        settings: PursuitSettings,
        known: KnownTable | None = None,
    ) -> Pursuit[DissertationPosterior]:
        return create_dissertation_pursuit(self.model, answerer, frame, settings, known=known)

    def _warm_up(self) -> None:
        """Compile or load every kernel now, so that no photo's timings include that."""
        thin_photo = Photo(Path(), np.zeros((8, 1024, 3), np.uint8))  # few annocells overlap it
        pursuit = create_dissertation_pursuit(
            self.model,
            self.create_answerer(thin_photo),
            thin_photo.frame,
            PursuitSettings(PursuitMethod.PRIOR),
            MrfSamplerSettings(particles=1, samples_per_particle=1),
        )
        next(pursuit.steps())
