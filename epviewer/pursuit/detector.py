"""A model folder of either recipe, loaded and ready to run on photos."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from epviewer.geometry.arrays import Ints
from epviewer.geometry.frame import Frame
from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.folder import identity, recipe_of
from epviewer.pursuit.loop import Pursuit
from epviewer.pursuit.settings import Settings
from epviewer.scene.answers import Answerer
from epviewer.scene.photo import Photo
from epviewer.scene.steps import Exposure, Step
from epviewer.scene.table import KnownTable

PREPARING = "Preparing the sampler (the first time takes half a minute)"

# Answers about one photo that are kept on disk, and the seconds that some cells' networks took.
Cached = tuple[Callable[[], Answerer], Callable[[Ints], float]]


class Detector(ABC):
    def __init__(self, folder: Path, priors: PriorParameters) -> None:
        self.recipe, self.identity, self.priors = recipe_of(folder), identity(folder), priors
        self.categories, self.names = priors.categories, priors.names

    @abstractmethod
    def answerer(self, photo: Photo) -> Answerer: ...

    def answerers(self, photo: Photo) -> Callable[[], Answerer]:
        """For several runs on one photo, which share any work that gives each the same result."""
        return lambda: self.answerer(photo)

    @abstractmethod
    def exposure(self, frame: Frame, cells: Ints) -> Exposure: ...

    @abstractmethod
    def cached(self, photo: Photo, folder: Path) -> Cached:
        """`folder` is for this photo alone."""

    @abstractmethod
    def pursuit(
        self, answerer: Answerer, frame: Frame, settings: Settings, known: KnownTable | None = None
    ) -> Pursuit[Any]: ...

    def steps(
        self, photo: Photo, settings: Settings, known: KnownTable | None = None
    ) -> Iterator[Step]:
        return self.pursuit(self.answerer(photo), photo.frame, settings, known).steps()
