"""Running a pursuit from Python."""

import warnings
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path

from epviewer.api.projects import Photo, load_known_table
from epviewer.api.steps import Step, to_public_step
from epviewer.photos.decoder import read_photo
from epviewer.pursuit import detector, recipes
from epviewer.pursuit.settings import (
    DeviceChoice,
    PriorKind,
    PursuitMethod,
    PursuitSettings,
    QuestionRule,
    Recipe,
)
from epviewer.records.detections import SCORE_THRESHOLD
from epviewer.records.network_choice import DetectorOptions, NetworkSource
from epviewer.util.progress import ignore_progress


class Detector:
    """A model with its networks loaded. `load_detector` makes one."""

    def __init__(self, loaded: detector.RecipeDetector) -> None:
        self._detector = loaded
        self.categories: tuple[str, ...] = tuple(loaded.category_names)
        self.networks: tuple[str, ...] = tuple(loaded.network_names)
        self.notes: tuple[str, ...] = tuple(loaded.notes)  # on what has nothing fitted

    def pursue(
        self,
        photo: Photo | str | PathLike[str],
        *,
        method: str = "ep",
        questions: int | None = None,
        seed: int = 0,
        rule: str | None = None,
        prior: str | None = None,
        threshold: float = SCORE_THRESHOLD,
        boxes_only: bool = False,
    ) -> Iterator[Step]:
        """The steps from 0 on, each worked out when it is asked for.

        A project's photo brings its stored homography, as in the window; a path does not.
        Detections that score under `threshold` are left out. The rest is as for `epviewer detect`.
        """
        settings = PursuitSettings(
            method=PursuitMethod(method),
            questions=questions,
            seed=seed,
            rule=None if rule is None else QuestionRule(rule),
            prior=None if prior is None else PriorKind(prior),
            boxes_only=boxes_only,
        )
        if questions is not None and not settings.method.takes_budget:
            raise ValueError(f"the method {method} takes no number of questions")
        if seed < 0 or (questions is not None and questions < 0):
            raise ValueError("neither questions nor seed may be negative")
        decoded = read_photo(photo.path if isinstance(photo, Photo) else Path(photo))
        known_table = load_known_table(photo) if isinstance(photo, Photo) else None
        self._detector.prepare(settings, ignore_progress)
        run = self._detector.pursue(decoded, settings, known_table)
        return (to_public_step(step, decoded.frame, self.categories, threshold) for step in run)


def load_detector(
    model: str | PathLike[str] | None = None,
    *,
    recipe: str = "default",
    device: str = "auto",
    networks: NetworkSource | Iterable[NetworkSource] | None = None,
    find: str | Iterable[str] | None = None,
) -> Detector:
    """The recipe's shipped model, or a folder made by `epviewer train`, which brings its recipe.

    `networks` take the place of the model's own. Each is "detr" or "owl", the hub name or the
    folder of a transformers detector, or a function from a PIL image to rows of a name, a score
    and a box. `find` names further categories. Each of the detector's `notes` is also a warning.

    The first call on a machine downloads the networks and prepares them, which takes minutes.
    """
    folder = None if model is None else Path(model)
    options = DetectorOptions.parse(networks, find)
    loaded = recipes.load_detector(folder, Recipe(recipe), DeviceChoice(device), options=options)
    for note in loaded.notes:
        warnings.warn(note, stacklevel=2)
    return Detector(loaded)
