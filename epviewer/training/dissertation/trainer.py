"""Heads, data models, fields and the discount, each cached on disk as it is finished."""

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
from epviewer.networks.patch_heads.answerers import PatchNetworks, PrecomputedAnswerer
from epviewer.networks.patch_heads.trunks import DEFAULT_TRUNK, Trunk
from epviewer.networks.runtime.devices import choose_device
from epviewer.photos.decoder import read_photo
from epviewer.priors.field import MarkovField
from epviewer.priors.parameters import PriorParameters
from epviewer.priors.table import TABLE_SIDES
from epviewer.pursuit.dissertation import model
from epviewer.pursuit.model_folder import FIELDS_FILE, HEADS_FILE, MANIFEST_FILE
from epviewer.pursuit.recipe_spec import TrainingStage
from epviewer.pursuit.settings import PursuitMethod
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
from epviewer.training.trainer import RecipeTrainer
from epviewer.util.errors import UserError
from epviewer.util.files import write_json_record
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_count, format_list

MAX_PATCHES = 40_000
MIN_PATCHES = 2_000
PATCHES_PER_OBJECT = 25
MAX_HELD_OUT = 36  # photos
ADVISED_PHOTOS = 100  # for the heads. The shipped ones rest on several times as many.
# More passes than these learn the photos by heart.
EPOCHS_AT_MAX_PATCHES = 3
MAX_EPOCHS = 10
HELD_OUT_STAGES = {TrainingStage.DATA_MODELS, TrainingStage.CALIBRATION}
PHOTO_STAGES = {TrainingStage.HEADS, *HELD_OUT_STAGES}  # those that run the networks on photos
STAGE_FILES = {TrainingStage.HEADS: HEADS_FILE, TrainingStage.FIELDS: FIELDS_FILE}


class DissertationTrainer(RecipeTrainer):
    """Fits the heads on most of the photos, and the data models and the discount on the rest."""

    work_folder: Path

    def __init__(
        self,
        request: TrainRequest,
        wanted: Collection[TrainingStage],
        priors: PriorParameters,
        examples: Sequence[GroundTruth],
        base: Path | None,
        on_progress: ProgressCallback,
    ) -> None:
        self.request = request
        self.priors = priors
        self.notes = []
        self.examples = []  # for the heads
        self._held_out: list[GroundTruth] = []
        self._on_progress = on_progress
        self._base = base
        self._trunk_name = request.trunk or DEFAULT_TRUNK

        stages = set(wanted)
        if stages & PHOTO_STAGES:
            self._split_photos(examples)
        if base:
            base_manifest = model.read_manifest(base)
            if not request.has_all_stages:
                stages -= self._stages_that_would_forget(stages)
            if not (request.trunk and TrainingStage.HEADS in stages):
                self._trunk_name = base_manifest.trunk
            will_fit_fields = stages & {TrainingStage.GRAPH, TrainingStage.FIELDS}
            if not will_fit_fields and not _give_same_fields(base_manifest.priors, priors):
                stages.add(TrainingStage.FIELDS)
                self.notes.append("the fields stage is fitted again, for the new links or sizes")
        self.stages, dependency_notes = add_dependent_stages(request.recipe, stages)
        self.notes += dependency_notes
        if TrainingStage.HEADS in self.stages and len(self.examples) < ADVISED_PHOTOS:
            self.notes.append(
                f"heads that are fitted to {format_count(len(self.examples), 'photo')} will "
                "probably do worse than the shipped ones; --stage graph keeps those"
            )

        if stages & PHOTO_STAGES:
            self._trunk = Trunk(self._trunk_name, choose_device(request.device), on_progress)
        else:
            self.examples = []
            self._held_out = []

    @property
    def relearns_objects(self) -> bool:
        return TrainingStage.HEADS in self.stages

    def stage_examples(self, stage: TrainingStage) -> list[GroundTruth]:
        if stage is TrainingStage.HEADS:
            return self.examples
        return self._held_out if stage in HELD_OUT_STAGES else []

    def run(self, work_folder: Path) -> str:
        self.work_folder = work_folder
        stages = self.stages
        plan_rng, head_rng, field_rng = np.random.default_rng(self.request.seed).spawn(3)
        data_models = None
        overlap_exponent: float = 0
        if self._base:
            self._copy_inherited_files(self._base)
            data_models = model.read_manifest(self._base).data_models
            overlap_exponent = data_models.discount.overlap_exponent

        patch_count = 0
        if TrainingStage.HEADS in stages:
            patch_count = self._fit_heads(plan_rng, head_rng)
        answerers = []
        if HELD_OUT_STAGES & set(stages):
            answerers = self._held_out_answerers()
        if data_models is None or TrainingStage.DATA_MODELS in stages:
            data_models = fit_data_models(self._held_out, answerers)
        fields = self._fit_fields(field_rng)

        precisions = {}  # of each method, by overlap exponent
        if TrainingStage.CALIBRATION in stages:
            for exponent in overlap.EXPONENTS:
                discounted = overlap.with_overlap_exponent(data_models, exponent)
                candidate = model.DissertationModel(self.priors, fields, discounted)
                precisions[exponent] = self._score_model(candidate, answerers).tolist()
            overlap_exponent = max(precisions, key=lambda exponent: sum(precisions[exponent]))

        manifest = model.DissertationManifest.create(
            trunk=self._trunk_name,
            priors=self.priors,
            data_models=overlap.with_overlap_exponent(data_models, overlap_exponent),
        )
        write_json_record(work_folder / MANIFEST_FILE, manifest)
        return describe_fit(
            manifest, stages, self.examples, self._held_out, patch_count, precisions
        )

    def _split_photos(self, examples: Sequence[GroundTruth]) -> None:
        if not any(example.tables for example in examples):
            # TableNet could only guess. Taught to see none, it leaves the camera to the prior.
            examples = [replace(example, tables=()) for example in examples]
        self.examples, self._held_out = split_examples(examples, MAX_HELD_OUT)
        if not self._held_out:
            raise UserError(
                f"{self.request.labels_path}: training needs at least two photos with complete "
                f"labels and any of {', '.join(self.priors.category_names)}"
            )

    def _stages_that_would_forget(self, stages: Collection[TrainingStage]) -> set[TrainingStage]:
        """Those whose photos lack a category, since they fit all together. Each gets a note."""
        skipped = set()
        for stage in (TrainingStage.HEADS, TrainingStage.DATA_MODELS):
            if stage not in stages:
                continue
            examples = self.stage_examples(stage)
            counts = zip(self.priors.category_names, complete_object_counts(examples), strict=True)
            missing = [name for name, count in counts if count == 0]
            if stage is TrainingStage.HEADS and not any(example.tables for example in examples):
                missing.append("table")
            if missing:
                skipped.add(stage)
                self.notes.append(
                    f"the {stage} stage has no {format_list(missing, 'or')} to learn from, "
                    "so it stays as it was; train every stage for a model without them"
                )
            elif stage is TrainingStage.HEADS:
                break  # new heads need new data models, however poor
        return skipped

    def _copy_inherited_files(self, base: Path) -> None:
        for stage, name in STAGE_FILES.items():
            if stage not in self.stages:
                shutil.copyfile(base / name, self.work_folder / name)

    def _fit_heads(self, plan_rng: np.random.Generator, head_rng: np.random.Generator) -> int:
        """Write the heads unless they are there, and return the number of patches they are from."""
        suggested_count = PATCHES_PER_OBJECT * int(object_counts(self.examples).sum())
        patch_count = self.request.patches or min(max(suggested_count, MIN_PATCHES), MAX_PATCHES)
        heads_path = self.work_folder / HEADS_FILE
        if not heads_path.exists():
            epochs = math.ceil(EPOCHS_AT_MAX_PATCHES * math.sqrt(MAX_PATCHES / patch_count))
            train_heads(
                plans=plan_patches(self.examples, patch_count, plan_rng),
                trunk=self._trunk,
                epochs=min(epochs, MAX_EPOCHS),
                work_folder=self.work_folder,
                heads_path=heads_path,
                rng=head_rng,
                on_progress=self._on_progress,
            )
        return patch_count

    def _held_out_answerers(self) -> list[Answerer]:
        """For each held-out photo, the heads' answers about all its annocells."""
        category_count = len(self.priors.category_names)
        networks = PatchNetworks(self._trunk, self.work_folder / HEADS_FILE, category_count)

        def predict(example: GroundTruth) -> Floats:
            return networks.predict_all_cells(read_photo(example.path))

        answerers: list[Answerer] = []
        for index, example in enumerate(self._held_out):
            self._on_progress("Answering about the held-out photos", index, len(self._held_out))
            outputs = self._cached_array(f"answers-{index}", partial(predict, example))
            answerers.append(PrecomputedAnswerer(outputs))
        return answerers

    def _fit_fields(self, rng: np.random.Generator) -> tuple[MarkovField, ...]:
        """A field for each size of table, learned unless it is inherited or already on disk."""
        path = self.work_folder / FIELDS_FILE
        if not path.exists():
            fields = []
            for index, side in enumerate(TABLE_SIDES):
                self._on_progress("Learning the fields", index, len(TABLE_SIDES))
                table_shape = TableShape(side, side)
                fields.append(learn_field(table_shape, self.priors, THOROUGH_SCHEDULE, rng))
            model.write_fields(path, tuple(fields))
        return model.read_fields(path, self.priors)

    def _score_model(
        self, candidate: model.DissertationModel, answerers: Sequence[Answerer]
    ) -> Floats:
        """Its average precision on the held-out photos, by each of `overlap.METHODS`."""

        def score(method: PursuitMethod) -> float:
            return overlap.held_out_average_precision(
                candidate, method, self._held_out, answerers, self.request.seed, self._on_progress
            )

        exponent = candidate.data_models.discount.overlap_exponent
        return self._cached_array(
            f"overlap-{exponent}", lambda: np.array([score(method) for method in overlap.METHODS])
        )

    def _cached_array(self, name: str, compute: Callable[[], Floats]) -> Floats:
        """What `compute` returns, cached in the work folder for a training that is resumed."""
        arrays = kept_arrays(self.work_folder / f"{name}.npz", lambda: {name: compute()})
        return np.asarray(arrays[name])


def _give_same_fields(first: PriorParameters, second: PriorParameters) -> bool:
    """Whether both give the same samples of the graph, and so the same fields."""
    return first.graph == second.graph and first.categories == second.categories
