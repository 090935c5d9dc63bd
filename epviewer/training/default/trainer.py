"""Looking at the labelled photos, and fitting the answer model to what was seen."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from epviewer.geometry.arrays import Ints
from epviewer.inference.sightings.answerer import SightingAnswerer
from epviewer.networks import detr, owl
from epviewer.networks.caches import disk_cached_detector
from epviewer.networks.devices import choose_device
from epviewer.networks.ensemble import DetectorEnsemble
from epviewer.photos.decoder import read_photo
from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.default.model import DefaultModel
from epviewer.pursuit.model_folder import MANIFEST_FILE
from epviewer.records.ground_truth import GroundTruth, object_counts
from epviewer.records.labels import LabelledPhoto
from epviewer.records.raw_detections import PatchDetector
from epviewer.training.default.answer_fit import fit_calibration, fit_category_models
from epviewer.training.default.inherited_fits import InheritedFits, choose_inherited_fits
from epviewer.training.default.score_fit import SCORING_START, fit_score_weights
from epviewer.training.default.selection import select_cells, select_examples
from epviewer.training.dependencies import add_dependent_stages
from epviewer.training.model_card import markdown_table
from epviewer.training.request import TrainRequest
from epviewer.training.stage import TrainingStage
from epviewer.util.errors import UserError
from epviewer.util.files import read_json_record, write_json_record
from epviewer.util.progress import ProgressCallback

MAX_SHORT_RUN_CELLS = 4  # cells besides the whole photo, in each photo's second set of answers
NETWORKS_TEXT = f"""\
No network was trained. `{detr.REPOSITORY}` and `{owl.REPOSITORY}` are not in this
folder: they are downloaded on first use, under their own licences."""


def is_new_to_detr(photo: LabelledPhoto) -> bool:
    """DETR is overconfident about the photos that it was trained on."""
    return photo.attributes.get("coco_split") != "train2017"


class DefaultTrainer:
    """Fits the `wanted` stages that have something to learn from, and those that depend on them."""

    def __init__(
        self,
        request: TrainRequest,
        wanted: Collection[TrainingStage],
        priors: PriorParameters,
        examples: Sequence[GroundTruth],
        base: Path | None,
        report: ProgressCallback,
    ) -> None:
        self.stages, self.notes = add_dependent_stages(request.recipe, wanted)
        self.examples: list[GroundTruth] = []
        self.inherited_fits: InheritedFits | None = None
        self._priors = priors
        self._report = report
        self._base = read_json_record(base / MANIFEST_FILE, DefaultModel) if base else None
        self._choosing, self._fitting = np.random.default_rng(request.seed).spawn(2)
        if {*self.stages} <= {TrainingStage.GRAPH}:
            return
        if sum(len(example.certain_objects[1]) > 0 for example in examples) < 2:
            raise UserError(
                f"{request.labels_path}: training needs at least two photos with complete labels "
                f"and any of {', '.join(priors.category_names)}, from outside COCO's train2017"
            )
        self.examples = select_examples(examples, self._choosing)
        self.inherited_fits = choose_inherited_fits(priors, self.examples, self._base)
        if self.inherited_fits.fully_inherited_model(priors):
            self.stages = [stage for stage in self.stages if stage is TrainingStage.GRAPH]
            self.notes = []
        else:
            self._lookout = DetectorEnsemble(
                priors.vocabulary, priors.distractor_names, choose_device(request.device), report
            )

    @property
    def inherits_fit(self) -> bool:
        """Whether the stages that are fitted keep a part of another model's fit."""
        return bool(self.inherited_fits and self.inherited_fits.source_indices)

    @property
    def relearns_objects(self) -> bool:
        """Whether what the model knows of a category's looks will come from these photos alone."""
        return TrainingStage.DATA_MODELS in self.stages

    def stage_examples(self, stage: TrainingStage) -> list[GroundTruth]:
        """Every stage is fitted to the same photos."""
        return self.examples

    def run(self, work: Path) -> str:
        """Returns its part of the model's card."""
        priors = self._priors
        if self._base and not self.examples:
            write_json_record(work / MANIFEST_FILE, replace(self._base, priors=priors))
            return ""
        assert self.inherited_fits
        kept = self.inherited_fits.note and f"There were {self.inherited_fits.note}."
        if kept and not self._base:
            kept += " The shipped model's card says what that was fitted to, and its licences."
        if model := self.inherited_fits.fully_inherited_model(priors):
            write_json_record(work / MANIFEST_FILE, model)
            return f"{kept}\n\n{NETWORKS_TEXT}"
        examples = self.examples
        lookers = list[PatchDetector]()
        cells = [select_cells(example.frame, self._choosing) for example in examples]
        for number, (example, asked) in enumerate(zip(examples, cells, strict=True)):
            self._report("Looking at the photos", number, len(examples))
            self._looker(work / str(number), example)(asked.tolist())
            lookers.append(self._looker(work / str(number), example))  # which holds no pixels
        fit = self.inherited_fits, self._fitting, self._report, self._base, self.stages
        write_json_record(
            work / MANIFEST_FILE, fit_default_model(priors, examples, lookers, cells, *fit)
        )
        counts = [len(examples), f"{sum(map(len, cells)):,}", *object_counts(examples)]
        exceptions = kept and f"{kept}\n"
        return f"""{markdown_table(["photos", "patches", *priors.category_names], [counts])}

The calibration of sightings, the answer model and the scoring of detections come from such looks.
Photos from COCO's train2017 were left out, because DETR was trained on them.
{exceptions}
{NETWORKS_TEXT}"""

    def _looker(self, folder: Path, example: GroundTruth) -> PatchDetector:
        return disk_cached_detector(
            folder, lambda: self._lookout.make_patch_detector(read_photo(example.path))
        )


def fit_default_model(
    priors: PriorParameters,
    examples: Sequence[GroundTruth],
    lookers: Sequence[PatchDetector],
    cells: Sequence[Ints],
    kept: InheritedFits,
    rng: np.random.Generator,
    report: ProgressCallback,
    base: DefaultModel | None = None,
    stages: Sequence[TrainingStage] = (),
) -> DefaultModel:
    """A `base` gives the calibration, unless that is among the `stages`."""
    report("Fitting the answer model", 0, 0)
    if base and TrainingStage.CALIBRATION not in stages:
        calibrations = base.calibrations
    else:
        kinds_and_table = range(len(priors.vocabulary))
        calibrations = tuple(fit_calibration(c, examples, lookers, cells) for c in kinds_and_table)
        calibrations = kept.merge(calibrations, kept.source.calibrations)
    answers = []
    for example, looker, asked in zip(examples, lookers, cells, strict=True):
        # Scores must be right after a few questions as well as after many.
        few = np.append(
            asked[0], rng.permutation(asked[1:])[: rng.integers(1, MAX_SHORT_RUN_CELLS + 1)]
        )
        answerer = SightingAnswerer(looker, example.frame, calibrations)
        answers.append([answerer.ask(asked), answerer.ask(few)])
    kinds = kept.merge(fit_category_models(examples, answers), kept.source.category_models)
    scoring = (tuple(SCORING_START.tolist()),) * len(kinds)
    model = DefaultModel(1, "default", priors, calibrations, kinds, scoring)
    scoring = fit_score_weights(model, examples, answers, rng, report)
    return replace(model, score_weights=kept.merge(scoring, kept.source.score_weights))
