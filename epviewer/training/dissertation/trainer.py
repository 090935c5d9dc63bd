"""Heads, data models, fields and the discount, each kept on disk as it is finished."""

import math
import shutil
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.table_shape import TableShape
from epviewer.inference.mrf.learning import THOROUGH_SCHEDULE, learn_field
from epviewer.networks.caches import kept_arrays
from epviewer.networks.devices import choose_device
from epviewer.networks.patch_heads.answerers import PatchNetworks, PrecomputedAnswerer
from epviewer.networks.patch_heads.trunks import DEFAULT_TRUNK, Trunk
from epviewer.photos.decoder import read_photo
from epviewer.priors.field import MarkovField
from epviewer.priors.parameters import PriorParameters
from epviewer.priors.table import TABLE_SIDES
from epviewer.pursuit.dissertation import model
from epviewer.pursuit.model_folder import FIELDS_FILE, HEADS_FILE, MANIFEST_FILE
from epviewer.records.answers import Answerer
from epviewer.records.ground_truth import GroundTruth, complete_object_counts, object_counts
from epviewer.training.dependencies import add_dependent_stages
from epviewer.training.dissertation import overlap
from epviewer.training.dissertation.data_models import fit_data_models
from epviewer.training.dissertation.heads import train_heads
from epviewer.training.dissertation.model_card import describe_fit
from epviewer.training.dissertation.patches import plan_patches
from epviewer.training.dissertation.split import split_examples
from epviewer.training.request import TrainRequest
from epviewer.training.stage import TrainingStage
from epviewer.util.errors import UserError
from epviewer.util.files import write_json_record
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_list

MAX_PATCHES = 40_000
MIN_PATCHES = 2_000
PATCHES_PER_OBJECT = 25
MAX_HELD_OUT = 36
PHOTO_STAGES = {TrainingStage.HEADS, TrainingStage.DATA_MODELS, TrainingStage.CALIBRATION}


def _lay_alike(first: PriorParameters, second: PriorParameters) -> bool:
    """Whether both give the same samples of the graph, and so the same fields."""
    return first.graph == second.graph and first.categories == second.categories


class DissertationTrainer:
    """Fits the `wanted` stages that have something to learn from, and those that depend on them."""

    work_folder: Path
    inherits_fit = False  # a stage is kept or fitted as a whole

    def __init__(
        self,
        request: TrainRequest,
        wanted: Collection[TrainingStage],
        priors: PriorParameters,
        examples: Sequence[GroundTruth],
        base: Path | None,
        report: ProgressCallback,
    ) -> None:
        self.request = request
        self.priors = priors
        self.report = report
        self.notes: list[str] = []
        self.examples: list[GroundTruth] = []  # for the heads
        self._held_out: list[GroundTruth] = []
        self._base = base
        self._trunk_name = request.trunk or DEFAULT_TRUNK
        stages = set(wanted)
        if stages & PHOTO_STAGES:
            self._split(examples)
        if base:
            earlier = model.read_manifest(base)
            if not request.has_all_stages:
                stages -= self._with_nothing_to_learn(stages)
            if not (request.trunk and TrainingStage.HEADS in stages):
                self._trunk_name = earlier.trunk
            is_relaid = not _lay_alike(earlier.priors, priors)
            if is_relaid and not stages & {TrainingStage.GRAPH, TrainingStage.FIELDS}:
                stages.add(TrainingStage.FIELDS)
                self.notes.append("the fields stage is fitted again, for the new links or sizes")
        self.stages, added = add_dependent_stages(request.recipe, stages)
        self.notes += added
        if stages & PHOTO_STAGES:
            self._trunk = Trunk(self._trunk_name, choose_device(request.device), report)
        else:
            self.examples = []
            self._held_out = []

    @property
    def relearns_objects(self) -> bool:
        """Whether what the model knows of a category's looks will come from these photos alone."""
        return TrainingStage.HEADS in self.stages

    def stage_examples(self, stage: TrainingStage) -> list[GroundTruth]:
        if stage is TrainingStage.HEADS:
            return self.examples
        return self._held_out if stage in PHOTO_STAGES else []

    def _split(self, examples: Sequence[GroundTruth]) -> None:
        if not any(example.tables for example in examples):
            # TableNet could only guess. Taught to see none, it leaves the camera to the prior.
            examples = [replace(example, tables=()) for example in examples]
        self.examples, self._held_out = split_examples(examples, MAX_HELD_OUT)
        if not self._held_out:
            raise UserError(
                f"{self.request.labels_path}: training needs at least two photos with complete labels "
                f"and any of {', '.join(self.priors.category_names)}"
            )

    def _with_nothing_to_learn(self, stages: Collection[TrainingStage]) -> set[TrainingStage]:
        """Those that would forget a category, since they fit all of them together."""
        kept = set()
        for stage in (TrainingStage.HEADS, TrainingStage.DATA_MODELS):
            if stage not in stages:
                continue
            examples = self.stage_examples(stage)
            counts = zip(self.priors.category_names, complete_object_counts(examples), strict=True)
            lacking = [name for name, count in counts if not count]
            if stage is TrainingStage.HEADS and not any(example.tables for example in examples):
                lacking.append("table")
            if lacking:
                kept.add(stage)
                self.notes.append(
                    f"the {stage} stage has no {format_list(lacking, 'or')} to learn from, "
                    "so it stays as it was; train every stage for a model without them"
                )
            elif stage is TrainingStage.HEADS:
                break  # new heads need new data models, however poor
        return kept

    def run(self, work: Path) -> str:
        """Returns its part of the model's card."""
        self.work_folder = work
        priors = self.priors
        stages = self.stages
        held_out = self._held_out
        plan_rng, head_rng, field_rng = np.random.default_rng(self.request.seed).spawn(3)
        for stage, name in ((TrainingStage.HEADS, HEADS_FILE), (TrainingStage.FIELDS, FIELDS_FILE)):
            if self._base and stage not in stages:
                shutil.copyfile(self._base / name, work / name)
        patches = self._heads(plan_rng, head_rng) if TrainingStage.HEADS in stages else 0
        answerers = []
        if {TrainingStage.DATA_MODELS, TrainingStage.CALIBRATION} & {*stages}:
            answerers = self._answers(
                PatchNetworks(self._trunk, work / HEADS_FILE, len(priors.category_names)), held_out
            )
        old = model.read_manifest(self._base).data_models if self._base else None
        data_models = (
            old
            if old and TrainingStage.DATA_MODELS not in stages
            else fit_data_models(held_out, answerers)
        )
        fields = self._fields(field_rng)

        precisions = {}
        for exponent in overlap.EXPONENTS if TrainingStage.CALIBRATION in stages else ():
            trial = model.DissertationModel(
                priors, fields, overlap.with_overlap_exponent(data_models, exponent)
            )
            precisions[exponent] = self._trial(trial, held_out, answerers).tolist()
        best = max(
            precisions,
            key=lambda e: sum(precisions[e]),
            default=old.discount.overlap_exponent if old else 0,
        )
        manifest = model.DissertationManifest(
            1,
            "dissertation",
            self._trunk_name,
            priors,
            overlap.with_overlap_exponent(data_models, best),
        )
        write_json_record(work / MANIFEST_FILE, manifest)
        return describe_fit(manifest, stages, self.examples, held_out, patches, precisions)

    def _heads(self, plan_rng: np.random.Generator, head_rng: np.random.Generator) -> int:
        """Returns the number of patches."""
        suited = PATCHES_PER_OBJECT * int(object_counts(self.examples).sum())
        patches = self.request.patches or min(max(suited, MIN_PATCHES), MAX_PATCHES)
        if not (heads := self.work_folder / HEADS_FILE).exists():
            # More passes than this learn the photos by heart.
            epochs = min(math.ceil(3 * math.sqrt(MAX_PATCHES / patches)), 10)
            plans = plan_patches(self.examples, patches, plan_rng)
            train_heads(plans, self._trunk, epochs, self.work_folder, heads, head_rng, self.report)
        return patches

    def _kept(self, name: str, make: Callable[[], Floats]) -> Floats:
        return np.asarray(
            kept_arrays(self.work_folder / f"{name}.npz", lambda: {name: make()})[name]
        )

    def _answers(self, networks: PatchNetworks, held_out: Sequence[GroundTruth]) -> list[Answerer]:
        def outputs(example: GroundTruth) -> Floats:
            return networks.predict_all_cells(read_photo(example.path))

        answerers: list[Answerer] = []
        for number, example in enumerate(held_out):
            self.report("Answering about the held-out photos", number, len(held_out))
            answerers.append(
                PrecomputedAnswerer(self._kept(f"answers-{number}", partial(outputs, example)))
            )
        return answerers

    def _fields(self, rng: np.random.Generator) -> tuple[MarkovField, ...]:
        path = self.work_folder / FIELDS_FILE
        if not path.exists():
            fields = []
            for number, side in enumerate(TABLE_SIDES):
                self.report("Learning the fields", number, len(TABLE_SIDES))
                fields.append(
                    learn_field(TableShape(side, side), self.priors, THOROUGH_SCHEDULE, rng)
                )
            model.write_fields(path, tuple(fields))
        return model.read_fields(path, self.priors)

    def _trial(
        self,
        trial: model.DissertationModel,
        held_out: Sequence[GroundTruth],
        answerers: Sequence[Answerer],
    ) -> Floats:
        def precisions() -> Floats:
            shared = held_out, answerers, self.request.seed, self.report
            return np.array(
                [overlap.held_out_average_precision(trial, m, *shared) for m in overlap.METHODS]
            )

        return self._kept(f"overlap-{trial.data_models.discount.overlap_exponent}", precisions)
