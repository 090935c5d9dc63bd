"""A model folder of either recipe, loaded and ready to run on photos."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from epviewer.geometry.arrays import Ints
from epviewer.geometry.frame import Frame
from epviewer.photos.decoder import Photo
from epviewer.pursuit.model_folder import hash_model, read_model_recipe
from epviewer.pursuit.settings import PursuitSettings
from epviewer.records.answers import Answerer
from epviewer.records.findings import PhotoFindings
from epviewer.records.steps import PatchInputs, Step
from epviewer.records.table import KnownTable
from epviewer.util.progress import ProgressCallback

if TYPE_CHECKING:
    from epviewer.networks.segmenter import Segmenter
    from epviewer.priors.parameters import PriorParameters
    from epviewer.pursuit.loop import Pursuit

PREPARING_MESSAGE = "Preparing the sampler (the first time takes half a minute)"

# A factory of answerers whose answers are cached on disk, and a function from annocells to the
# seconds that the networks took over them before they were cached.
CachedAnswerers = tuple[Callable[[], Answerer], Callable[[Ints], float]]


class RecipeDetector(ABC):
    """A scene model with its networks. `recipes.load_detector` makes one, and `pursue` runs it."""

    def __init__(self, folder: Path, priors: PriorParameters) -> None:
        self.folder = folder
        self.recipe = read_model_recipe(folder)
        self.model_hash = hash_model(folder)
        self.priors = priors
        self.categories = priors.categories
        self.category_names = priors.category_names
        self.network_names: list[str] = []  # of the detectors that answer, if they can be chosen
        self.notes: list[str] = []  # for the user, on networks and categories with nothing fitted
        # If set, it gives the segmenter, which is then shared, and the detector loads none itself.
        self.segmenter_loader: Callable[[ProgressCallback], Segmenter] | None = None

    def prepare(self, settings: PursuitSettings, on_progress: ProgressCallback) -> None:  # noqa: B027
        """Load any further network that these settings need. Otherwise that is done silently."""

    def look_ahead(self, photo: Photo, settings: PursuitSettings) -> None:  # noqa: B027
        """Do the work that needs no answers on a photo that is soon to be pursued.

        Another thread may be pursuing meanwhile. The pursuit's result is the same without this.
        """

    def with_shipped_model(self) -> RecipeDetector | None:
        """The same networks under the shipped model, to show what a training has changed.

        None if this is the shipped model, or if the two cannot share the networks' answers.
        """
        return None

    def pursue(
        self, photo: Photo, settings: PursuitSettings, known: KnownTable | None = None
    ) -> Iterator[Step]:
        """The steps of a pursuit of the photo. A `known` table is not looked for again."""
        answerer = self.create_answerer(photo)
        return self.create_pursuit(answerer, photo.frame, settings, known).steps()

    @abstractmethod
    def create_answerer(self, photo: Photo) -> Answerer:
        """The networks, ready to be asked about the photo's annocells."""

    def answerer_factory(self, photo: Photo) -> Callable[[], Answerer]:
        """Makes answerers for several runs on one photo.

        They share any work that would give each the same result.
        """
        return lambda: self.create_answerer(photo)

    @abstractmethod
    def cached_answerers(self, photo: Photo, folder: Path) -> CachedAnswerers:
        """Answerers that cache the networks' outputs in `folder`, which is this photo's alone."""

    def detect_alone(self, photo: Photo, folder: Path | None = None) -> dict[str, PhotoFindings]:
        """What each of `network_names` finds by itself in the whole photo.

        `folder` is as for `cached_answerers`. Networks that draw no boxes have no entry.
        """
        return {}

    @abstractmethod
    def patch_inputs(self, frame: Frame, cells: Ints) -> PatchInputs:
        """How the networks are shown these annocells."""

    @abstractmethod
    def create_pursuit(
        self,
        answerer: Answerer,
        frame: Frame,
        settings: PursuitSettings,
        known: KnownTable | None = None,
    ) -> Pursuit[Any]:
        """The recipe's scene model and question plan, joined to an answerer."""
