"""Looking at the labelled photos, and fitting the answer model to what was seen."""

from collections.abc import Collection, Sequence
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
from epviewer.pursuit.folder import MANIFEST
from epviewer.scene.errors import UserError
from epviewer.scene.examples import Example, object_counts
from epviewer.scene.files import read_record, write_record
from epviewer.scene.labels import LabelledPhoto
from epviewer.scene.looks import Looker
from epviewer.scene.photo import read_photo
from epviewer.scene.progress import Report
from epviewer.training.card import markdown_table
from epviewer.training.default.answer_fit import fit_calibration, fit_kinds
from epviewer.training.default.keeping import Kept, kept_fits
from epviewer.training.default.looks import chosen_cells, chosen_examples
from epviewer.training.default.score_fit import SCORING_START, fit_scoring
from epviewer.training.plan import with_dependants
from epviewer.training.request import Request
from epviewer.training.stage import Stage

MOST_FEW = 4  # cells besides the whole photo, in each photo's second set of answers
NETWORKS = f"""\
No network was trained. `{detr.REPOSITORY}` and `{owl.REPOSITORY}` are not in this
folder: they are downloaded on first use, under their own licences."""


def is_new_to_detr(photo: LabelledPhoto) -> bool:
    """DETR is overconfident about the photos that it was trained on."""
    return photo.attributes.get("coco_split") != "train2017"


class DefaultStages:
    """Fits the `wanted` stages that have something to learn from, and those that depend on them."""

    def __init__(
        self,
        request: Request,
        wanted: Collection[Stage],
        priors: PriorParameters,
        examples: Sequence[Example],
        base: Path | None,
        report: Report,
    ) -> None:
        self.stages, self.notes = with_dependants(request.recipe, wanted)
        self.examples: list[Example] = []
        self.kept: Kept | None = None
        self._priors = priors
        self._report = report
        self._base = read_record(base / MANIFEST, SightingModel) if base else None
        self._choosing, self._fitting = np.random.default_rng(request.seed).spawn(2)
        if {*self.stages} <= {Stage.GRAPH}:
            return
        if sum(len(example.sure[1]) > 0 for example in examples) < 2:
            raise UserError(
                f"{request.labels}: training needs at least two photos with complete labels "
                f"and any of {', '.join(priors.names)}, from outside COCO's train2017"
            )
        self.examples = chosen_examples(examples, self._choosing)
        self.kept = kept_fits(priors, self.examples, self._base)
        if self.kept.whole_model(priors):
            self.stages = [stage for stage in self.stages if stage is Stage.GRAPH]
            self.notes = []
        else:
            self._lookout = Lookout(
                priors.words, priors.rival_words, choose_device(request.device), report
            )

    @property
    def inherits(self) -> bool:
        """Whether the stages that are fitted keep a part of another model's fit."""
        return bool(self.kept and self.kept.numbers)

    @property
    def relearns_objects(self) -> bool:
        """Whether what the model knows of a category's looks will come from these photos alone."""
        return Stage.DATA_MODELS in self.stages

    def examples_of(self, stage: Stage) -> list[Example]:
        """Every stage is fitted to the same photos."""
        return self.examples

    def run(self, work: Path) -> str:
        """Returns its part of the model's card."""
        priors = self._priors
        if self._base and not self.examples:
            write_record(work / MANIFEST, replace(self._base, priors=priors))
            return ""
        assert self.kept
        kept = self.kept.note and f"There were {self.kept.note}."
        if kept and not self._base:
            kept += " The shipped model's card says what that was fitted to, and its licences."
        if model := self.kept.whole_model(priors):
            write_record(work / MANIFEST, model)
            return f"{kept}\n\n{NETWORKS}"
        examples, lookers = self.examples, list[Looker]()
        cells = [chosen_cells(example.frame, self._choosing) for example in examples]
        for number, (example, asked) in enumerate(zip(examples, cells, strict=True)):
            self._report("Looking at the photos", number, len(examples))
            self._looker(work / str(number), example)(asked.tolist())
            lookers.append(self._looker(work / str(number), example))  # which holds no pixels
        fit = self.kept, self._fitting, self._report, self._base, self.stages
        write_record(work / MANIFEST, fit_model(priors, examples, lookers, cells, *fit))
        counts = [len(examples), f"{sum(map(len, cells)):,}", *object_counts(examples)]
        exceptions = kept and f"{kept}\n"
        return f"""{markdown_table(["photos", "patches", *priors.names], [counts])}

The calibration of sightings, the answer model and the scoring of detections come from such looks.
Photos from COCO's train2017 were left out, because DETR was trained on them.
{exceptions}
{NETWORKS}"""

    def _looker(self, folder: Path, example: Example) -> Looker:
        return cached_looker(folder, lambda: self._lookout.looker(read_photo(example.path)))


def fit_model(
    priors: PriorParameters,
    examples: Sequence[Example],
    lookers: Sequence[Looker],
    cells: Sequence[Ints],
    kept: Kept,
    rng: np.random.Generator,
    report: Report,
    base: SightingModel | None = None,
    stages: Sequence[Stage] = (),
) -> SightingModel:
    """A `base` gives the calibration, unless that is among the `stages`."""
    report("Fitting the answer model", 0, 0)
    if base and Stage.CALIBRATION not in stages:
        calibrations = base.calibrations
    else:
        kinds_and_table = range(len(priors.words))
        calibrations = tuple(fit_calibration(c, examples, lookers, cells) for c in kinds_and_table)
        calibrations = kept.among(calibrations, kept.source.calibrations)
    answers = []
    for example, looker, asked in zip(examples, lookers, cells, strict=True):
        # Scores must be right after a few questions as well as after many.
        few = np.append(asked[0], rng.permutation(asked[1:])[: rng.integers(1, MOST_FEW + 1)])
        answerer = SightingAnswerer(looker, example.frame, calibrations)
        answers.append([answerer.ask(asked), answerer.ask(few)])
    kinds = kept.among(fit_kinds(examples, answers), kept.source.kinds)
    scoring = (tuple(SCORING_START.tolist()),) * len(kinds)
    model = SightingModel(1, "default", priors, calibrations, kinds, scoring)
    scoring = fit_scoring(model, examples, answers, rng, report)
    return replace(model, scoring=kept.among(scoring, kept.source.scoring))
