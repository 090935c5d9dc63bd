"""A model folder of either recipe, loaded and ready to run on photos."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from epviewer.geometry.arrays import Ints
from epviewer.geometry.frame import Frame
from epviewer.photos.decoder import Photo
from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.loop import Pursuit
from epviewer.pursuit.model_folder import hash_model, read_model_recipe
from epviewer.pursuit.settings import PursuitSettings
from epviewer.records.answers import Answerer
from epviewer.records.steps import PatchInputs, Step
from epviewer.records.table import KnownTable

PREPARING_MESSAGE = "Preparing the sampler (the first time takes half a minute)"

# Answers about one photo that are kept on disk, and the seconds that some cells' networks took.
CachedAnswerers = tuple[Callable[[], Answerer], Callable[[Ints], float]]


class RecipeDetector(ABC):
    def __init__(self, folder: Path, priors: PriorParameters) -> None:
        self.recipe = read_model_recipe(folder)
        self.model_hash = hash_model(folder)
        self.priors = priors
        self.categories = priors.categories
        self.category_names = priors.category_names

    @abstractmethod
    def create_answerer(self, photo: Photo) -> Answerer: ...

    def answerer_factory(self, photo: Photo) -> Callable[[], Answerer]:
        """For several runs on one photo, which share any work that gives each the same result."""
        return lambda: self.create_answerer(photo)

    @abstractmethod
    def patch_inputs(self, frame: Frame, cells: Ints) -> PatchInputs: ...

    @abstractmethod
    def cached_answerers(self, photo: Photo, folder: Path) -> CachedAnswerers:
        """`folder` is for this photo alone."""

    @abstractmethod
    def create_pursuit(
        self,
        answerer: Answerer,
        frame: Frame,
        settings: PursuitSettings,
        known: KnownTable | None = None,
    ) -> Pursuit[Any]: ...

    def pursue(
        self, photo: Photo, settings: PursuitSettings, known: KnownTable | None = None
    ) -> Iterator[Step]:
        return self.create_pursuit(
            self.create_answerer(photo), photo.frame, settings, known
        ).steps()
