"""Running the detectors on the labelled photos, and fitting the answer model to their output."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from epviewer.geometry.arrays import Ints
from epviewer.inference.sightings.answerer import SightingAnswerer
from epviewer.networks.caches import disk_cached_detector
from epviewer.networks.detectors.ensemble import DetectorEnsemble
from epviewer.networks.runtime.devices import choose_device
from epviewer.photos.decoder import read_photo
from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.default.adapting import check_can_find, choose_networks
from epviewer.pursuit.default.model import DefaultModel
from epviewer.pursuit.model_folder import MANIFEST_FILE
from epviewer.pursuit.recipe_spec import TrainingStage
from epviewer.records.ground_truth import GroundTruth, object_counts
from epviewer.records.labels import LabelledPhoto
from epviewer.records.network_choice import DEFAULT_NETWORKS, NetworkChoice
from epviewer.records.raw_detections import PatchDetector
from epviewer.training.default.answer_fit import fit_calibration, fit_category_models
from epviewer.training.default.inherited_fits import InheritedFits, choose_inherited_fits
from epviewer.training.default.score_fit import SCORING_START, fit_score_weights
from epviewer.training.default.selection import select_cells, select_examples
from epviewer.training.dependencies import add_dependent_stages
from epviewer.training.model_card import markdown_table
from epviewer.training.request import TrainRequest
from epviewer.training.trainer import RecipeTrainer
from epviewer.util.errors import UserError
from epviewer.util.files import read_json_record, write_json_record
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_list

MAX_SHORT_RUN_CELLS = 4  # cells besides the whole photo, in each photo's second set of answers
FIT_TEXT = """\
The calibration of sightings, the answer model and the scoring of detections come from such looks.
Photos from COCO's train2017 were left out, because DETR was trained on them."""
NETWORKS_TEXT = """\
No network was trained. It is fitted to {names}.
This folder holds no network: those on the model hub are downloaded on first use, under their own
licences."""


def is_new_to_detr(photo: LabelledPhoto) -> bool:
    """Whether DETR was not trained on the photo. It is overconfident about those that it was."""
    return photo.attributes.get("coco_split") != "train2017"


class DefaultTrainer(RecipeTrainer):
    """Fits the calibration, the category models and the scores. It trains no network."""

    def __init__(
        self,
        request: TrainRequest,
        wanted: Collection[TrainingStage],
        priors: PriorParameters,
        examples: Sequence[GroundTruth],
        base: Path | None,
        on_progress: ProgressCallback,
    ) -> None:
        self.stages, self.notes = add_dependent_stages(request.recipe, wanted)
        self.examples = []
        self._priors = priors
        self._on_progress = on_progress
        self._base = read_json_record(base / MANIFEST_FILE, DefaultModel) if base else None
        self._selection_rng, self._fit_rng = np.random.default_rng(request.seed).spawn(2)
        if self._base and request.networks:
            _check_stages_for_networks(self.stages, request.networks, self._base)
        if set(self.stages) <= {TrainingStage.GRAPH}:
            return

        with_objects = [example for example in examples if not example.is_ignored.all()]
        if len(with_objects) < 2:
            raise UserError(
                f"{request.labels_path}: training needs at least two photos with complete labels "
                f"and any of {', '.join(priors.category_names)}, from outside COCO's train2017"
            )
        self.examples = select_examples(examples, self._selection_rng)
        choices = request.networks or [NetworkChoice(name) for name in DEFAULT_NETWORKS]
        if base and self._base:
            choices = choose_networks(self._base, request.networks, base)
        self._networks = tuple(choice.name for choice in choices)
        self.inherited_fits = choose_inherited_fits(
            priors, self.examples, self._base, self._networks
        )
        if self.inherited_fits.fully_inherited_model(priors):
            self.stages = [stage for stage in self.stages if stage is TrainingStage.GRAPH]
            self.notes = []
        else:
            device = choose_device(request.device)
            self._ensemble = DetectorEnsemble(
                choices, priors.vocabulary, priors.distractor_names, device, on_progress
            )
            if request.find:
                check_can_find(request.find, priors, self._ensemble.can_name())

    @staticmethod
    def can_learn_from(photo: LabelledPhoto) -> bool:
        return is_new_to_detr(photo)

    @property
    def relearns_objects(self) -> bool:
        return TrainingStage.DATA_MODELS in self.stages

    def stage_examples(self, stage: TrainingStage) -> list[GroundTruth]:
        """Every stage is fitted to the same photos."""
        return self.examples

    def run(self, work_folder: Path) -> str:
        priors = self._priors
        manifest_path = work_folder / MANIFEST_FILE
        if self._base and not self.examples:
            write_json_record(manifest_path, replace(self._base, priors=priors))
            return ""

        assert self.inherited_fits
        if inherited_model := self.inherited_fits.fully_inherited_model(priors):
            write_json_record(manifest_path, inherited_model)
            return f"{self._describe_inheritance()}\n\n{self._describe_networks()}"

        cells = [select_cells(example.frame, self._selection_rng) for example in self.examples]
        model = fit_default_model(
            priors=priors,
            examples=self.examples,
            patch_detectors=self._run_detectors(cells, work_folder),
            cells=cells,
            inherited_fits=self.inherited_fits,
            rng=self._fit_rng,
            on_progress=self._on_progress,
            base=self._base,
            stages=self.stages,
        )
        write_json_record(manifest_path, model)
        return self._describe_fit(patch_count=sum(map(len, cells)))

    def _run_detectors(self, cells: Sequence[Ints], work_folder: Path) -> list[PatchDetector]:
        """Cache each photo's raw detections on disk, and return detectors that read them back."""
        patch_detectors = []
        for index, (example, photo_cells) in enumerate(zip(self.examples, cells, strict=True)):
            self._on_progress("Looking at the photos", index, len(self.examples))
            cache_folder = work_folder / self._ensemble.identity / str(index)
            self._cached_detector(cache_folder, example)(photo_cells.tolist())
            # A second one finds all in the cache, so it never holds the photo's pixels.
            patch_detectors.append(self._cached_detector(cache_folder, example))
        return patch_detectors

    def _cached_detector(self, cache_folder: Path, example: GroundTruth) -> PatchDetector:
        return disk_cached_detector(
            cache_folder, lambda: self._ensemble.make_patch_detector(read_photo(example.path))
        )

    def _describe_inheritance(self) -> str:
        """What the model card says of the inherited fits, if there are any."""
        if not (self.inherited_fits and self.inherited_fits.note):
            return ""
        text = f"There were {self.inherited_fits.note}."
        if not self._base:
            text += " The shipped model's card says what that was fitted to, and its licences."
        return text

    def _describe_networks(self) -> str:
        return NETWORKS_TEXT.format(names=format_list([f"`{name}`" for name in self._networks]))

    def _describe_fit(self, patch_count: int) -> str:
        header = ["photos", "patches", *self._priors.category_names]
        counts = [len(self.examples), f"{patch_count:,}", *object_counts(self.examples)]
        fit_text = FIT_TEXT
        if inheritance := self._describe_inheritance():
            fit_text += f"\n{inheritance}"
        return "\n\n".join([markdown_table(header, [counts]), fit_text, self._describe_networks()])


def _check_stages_for_networks(
    stages: Collection[TrainingStage], chosen: Sequence[NetworkChoice], base: DefaultModel
) -> None:
    """Refuse other networks than the base model's, unless their calibration is to be fitted."""
    is_same = {choice.name for choice in chosen} == set(base.networks)
    if not is_same and TrainingStage.CALIBRATION not in stages:
        raise UserError(
            f"the model was fitted to {format_list(base.networks)}, "
            f"so other networks need the stage {TrainingStage.CALIBRATION}"
        )


def fit_default_model(
    priors: PriorParameters,
    examples: Sequence[GroundTruth],
    patch_detectors: Sequence[PatchDetector],
    cells: Sequence[Ints],
    inherited_fits: InheritedFits,
    rng: np.random.Generator,
    on_progress: ProgressCallback,
    base: DefaultModel | None = None,
    stages: Sequence[TrainingStage] = (),
) -> DefaultModel:
    """Fit the calibration, then the category models, then the scores.

    Each photo has a patch detector and some annocells. A `base` gives the calibration, unless that
    is among the `stages`.
    """
    on_progress("Fitting the answer model", 0, 0)
    source = inherited_fits.source
    if base and TrainingStage.CALIBRATION not in stages:
        calibrations = base.calibrations
    else:
        fitted_calibrations = [
            fit_calibration(category, examples, patch_detectors, cells)
            for category in range(len(priors.vocabulary))  # the last is the table
        ]
        calibrations = inherited_fits.merge_calibrations(fitted_calibrations)

    # Scores must be right after a few questions as well as after many, so a photo gets two sets.
    answers = []
    for example, patch_detector, photo_cells in zip(examples, patch_detectors, cells, strict=True):
        answerer = SightingAnswerer(patch_detector, example.frame, calibrations)
        short_run = _draw_short_run(photo_cells, rng)
        answers.append([answerer.ask(photo_cells), answerer.ask(short_run)])

    fitted_models = fit_category_models(examples, answers)
    category_models = inherited_fits.merge(fitted_models, source.category_models)
    model = DefaultModel.create(
        priors=priors,
        calibrations=calibrations,
        category_models=category_models,
        score_weights=(tuple(SCORING_START.tolist()),) * len(category_models),
        networks=inherited_fits.networks,
    )
    score_weights = fit_score_weights(model, examples, answers, rng, on_progress)
    return replace(model, score_weights=inherited_fits.merge(score_weights, source.score_weights))


def _draw_short_run(cells: Ints, rng: np.random.Generator) -> Ints:
    """The first annocell, which is the whole photo, and a few of the others."""
    shuffled = rng.permutation(cells[1:])
    count = rng.integers(1, MAX_SHORT_RUN_CELLS + 1)
    return np.append(cells[0], shuffled[:count])
