"""Looking at the labelled photos, and fitting the answer model to what was seen."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from epviewer.geometry.arrays import Ints
from epviewer.inference.sightings.answering import SightingAnswerer
from epviewer.networks import detr, owl
from epviewer.networks.caches import cached_looker
from epviewer.networks.devices import choose_device
from epviewer.networks.lookout import Lookout
from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.default.model import SightingModel
from epviewer.pursuit.folder import CARD, MANIFEST
from epviewer.scene.errors import UserError
from epviewer.scene.examples import Example, object_counts
from epviewer.scene.files import write_record
from epviewer.scene.labels import LabelledPhoto
from epviewer.scene.looks import Looker
from epviewer.scene.photo import read_photo
from epviewer.scene.progress import Report
from epviewer.training.card import card_heading, markdown_table
from epviewer.training.default.answer_fit import fit_calibration, fit_kinds
from epviewer.training.default.looks import chosen_cells, chosen_examples
from epviewer.training.default.score_fit import SCORING_START, fit_scoring
from epviewer.training.request import Request

MOST_FEW = 4  # cells besides the whole photo, in each photo's second set of answers


def is_new_to_detr(photo: LabelledPhoto) -> bool:
    """DETR is overconfident about the photos that it was trained on."""
    return photo.attributes.get("coco_split") != "train2017"


class DefaultStages:
    def __init__(
        self, request: Request, priors: PriorParameters, examples: Sequence[Example], report: Report
    ) -> None:
        self._request, self._priors, self._report = request, priors, report
        self._choosing, self._fitting = np.random.default_rng(request.seed).spawn(2)
        if sum(len(example.sure[1]) > 0 for example in examples) < 2:
            raise UserError(
                f"{request.labels}: training needs at least two photos with any of "
                f"{', '.join(priors.names)}, from outside COCO's train2017"
            )
        self.examples = chosen_examples(examples, self._choosing)
        self._lookout = Lookout(
            priors.words, priors.rival_words, choose_device(request.device), report
        )

    def run(self, work: Path) -> None:
        examples, lookers = self.examples, list[Looker]()
        cells = [chosen_cells(example.frame, self._choosing) for example in examples]
        for number, (example, asked) in enumerate(zip(examples, cells, strict=True)):
            self._report("Looking at the photos", number, len(examples))
            first = self._looker(work / str(number), example)
            for cell in asked.tolist():
                first(cell)
            lookers.append(self._looker(work / str(number), example))  # which holds no pixels
        model = fit_model(self._priors, examples, lookers, cells, self._fitting, self._report)
        write_record(work / MANIFEST, model)
        card = self._card(sum(map(len, cells)))
        (work / CARD).write_text(card, encoding="utf-8", errors="replace")

    def _looker(self, folder: Path, example: Example) -> Looker:
        return cached_looker(folder, lambda: self._lookout.looker(read_photo(example.path)))

    def _card(self, patches: int) -> str:
        counts = [len(self.examples), f"{patches:,}", *object_counts(self.examples)]
        return f"""{card_heading(self._request)}

## Fitted

{markdown_table(["photos", "patches", *self._priors.names], [counts])}

The calibration of sightings, the answer model and the scoring of detections were fitted to these.
Photos from COCO's train2017 were left out, because DETR was trained on them.

No network was trained. `{detr.REPOSITORY}` and `{owl.REPOSITORY}` are not in this
folder: they are downloaded on first use, under their own licences.

## Set, not fitted

No training photo had a homography. The object sizes and the camera and table priors are parameters
that were set, not learned; they are under `priors` in `model.json`.
"""


def fit_model(
    priors: PriorParameters,
    examples: Sequence[Example],
    lookers: Sequence[Looker],
    cells: Sequence[Ints],
    rng: np.random.Generator,
    report: Report,
) -> SightingModel:
    report("Fitting the answer model", 0, 0)
    calibrations = tuple(
        fit_calibration(category, examples, lookers, cells) for category in range(len(priors.words))
    )
    answers = []
    for example, looker, asked in zip(examples, lookers, cells, strict=True):
        # Scores must be right after a few questions as well as after many.
        few = np.append(asked[0], rng.permutation(asked[1:])[: rng.integers(1, MOST_FEW + 1)])
        answerer = SightingAnswerer(looker, example.frame, calibrations)
        answers.append([answerer.ask(asked), answerer.ask(few)])
    kinds = tuple(fit_kinds(examples, answers))
    scoring = (tuple(SCORING_START.tolist()),) * len(kinds)
    model = SightingModel(1, "default", priors, calibrations, kinds, scoring)
    return replace(model, scoring=fit_scoring(model, examples, answers, rng, report))
