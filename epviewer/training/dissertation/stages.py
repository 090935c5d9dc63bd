"""Heads, data models, fields and the discount, each kept on disk as it is finished."""

import math
import shutil
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.tops import Top
from epviewer.inference.field_learning import THOROUGH, learn_field
from epviewer.networks.answering import PatchNetworks, StoredAnswerer
from epviewer.networks.caches import kept_arrays
from epviewer.networks.devices import choose_device
from epviewer.networks.trunks import DEFAULT_TRUNK, Trunk
from epviewer.priors.field import Field
from epviewer.priors.parameters import PriorParameters
from epviewer.priors.table import TABLE_SIDES
from epviewer.pursuit.dissertation import model
from epviewer.pursuit.folder import FIELDS, HEADS, MANIFEST
from epviewer.scene.answers import Answerer
from epviewer.scene.errors import UserError
from epviewer.scene.examples import Example, complete_counts, object_counts
from epviewer.scene.files import write_record
from epviewer.scene.photo import read_photo
from epviewer.scene.progress import Report
from epviewer.scene.words import listed
from epviewer.training.dissertation import overlap
from epviewer.training.dissertation.card import fitted_part
from epviewer.training.dissertation.data_models import fit_data_models
from epviewer.training.dissertation.heads import train_heads
from epviewer.training.dissertation.patches import plan_patches
from epviewer.training.dissertation.split import split_examples
from epviewer.training.plan import with_dependants
from epviewer.training.request import Request
from epviewer.training.stage import Stage

MOST_PATCHES, LEAST_PATCHES, PATCHES_PER_OBJECT = 40_000, 2_000, 25
MOST_HELD_OUT = 36
FROM_PHOTOS = {Stage.HEADS, Stage.DATA_MODELS, Stage.CALIBRATION}


def _lay_alike(first: PriorParameters, second: PriorParameters) -> bool:
    """Whether both give the same samples of the graph, and so the same fields."""
    return first.graph == second.graph and first.categories == second.categories


class DissertationStages:
    """Fits the `wanted` stages that have something to learn from, and those that depend on them."""

    work: Path
    inherits = False  # a stage is kept or fitted as a whole

    def __init__(
        self,
        request: Request,
        wanted: Collection[Stage],
        priors: PriorParameters,
        examples: Sequence[Example],
        base: Path | None,
        report: Report,
    ) -> None:
        self.request = request
        self.priors = priors
        self.report = report
        self.notes: list[str] = []
        self.examples: list[Example] = []  # for the heads
        self._held_out: list[Example] = []
        self._base = base
        self._trunk_name = request.trunk or DEFAULT_TRUNK
        stages = set(wanted)
        if stages & FROM_PHOTOS:
            self._split(examples)
        if base:
            earlier = model.read_manifest(base)
            if not request.is_whole:
                stages -= self._with_nothing_to_learn(stages)
            if not (request.trunk and Stage.HEADS in stages):
                self._trunk_name = earlier.trunk
            is_relaid = not _lay_alike(earlier.priors, priors)
            if is_relaid and not stages & {Stage.GRAPH, Stage.FIELDS}:
                stages.add(Stage.FIELDS)
                self.notes.append("the fields stage is fitted again, for the new links or sizes")
        self.stages, added = with_dependants(request.recipe, stages)
        self.notes += added
        if stages & FROM_PHOTOS:
            self._trunk = Trunk(self._trunk_name, choose_device(request.device), report)
        else:
            self.examples = []
            self._held_out = []

    @property
    def relearns_objects(self) -> bool:
        """Whether what the model knows of a category's looks will come from these photos alone."""
        return Stage.HEADS in self.stages

    def examples_of(self, stage: Stage) -> list[Example]:
        if stage is Stage.HEADS:
            return self.examples
        return self._held_out if stage in FROM_PHOTOS else []

    def _split(self, examples: Sequence[Example]) -> None:
        if not any(example.tables for example in examples):
            # TableNet could only guess. Taught to see none, it leaves the camera to the prior.
            examples = [replace(example, tables=()) for example in examples]
        self.examples, self._held_out = split_examples(examples, MOST_HELD_OUT)
        if not self._held_out:
            raise UserError(
                f"{self.request.labels}: training needs at least two photos with complete labels "
                f"and any of {', '.join(self.priors.names)}"
            )

    def _with_nothing_to_learn(self, stages: Collection[Stage]) -> set[Stage]:
        """Those that would forget a category, since they fit all of them together."""
        kept = set()
        for stage in (Stage.HEADS, Stage.DATA_MODELS):
            if stage not in stages:
                continue
            examples = self.examples_of(stage)
            counts = zip(self.priors.names, complete_counts(examples), strict=True)
            lacking = [name for name, count in counts if not count]
            if stage is Stage.HEADS and not any(example.tables for example in examples):
                lacking.append("table")
            if lacking:
                kept.add(stage)
                self.notes.append(
                    f"the {stage} stage has no {listed(lacking, 'or')} to learn from, "
                    "so it stays as it was; train every stage for a model without them"
                )
            elif stage is Stage.HEADS:
                break  # new heads need new data models, however poor
        return kept

    def run(self, work: Path) -> str:
        """Returns its part of the model's card."""
        self.work = work
        priors = self.priors
        stages = self.stages
        held_out = self._held_out
        plan_rng, head_rng, field_rng = np.random.default_rng(self.request.seed).spawn(3)
        for stage, name in ((Stage.HEADS, HEADS), (Stage.FIELDS, FIELDS)):
            if self._base and stage not in stages:
                shutil.copyfile(self._base / name, work / name)
        patches = self._heads(plan_rng, head_rng) if Stage.HEADS in stages else 0
        answerers = []
        if {Stage.DATA_MODELS, Stage.CALIBRATION} & {*stages}:
            answerers = self._answers(
                PatchNetworks(self._trunk, work / HEADS, len(priors.names)), held_out
            )
        old = model.read_manifest(self._base).data_models if self._base else None
        data_models = (
            old if old and Stage.DATA_MODELS not in stages else fit_data_models(held_out, answerers)
        )
        fields = self._fields(field_rng)

        precisions = {}
        for exponent in overlap.EXPONENTS if Stage.CALIBRATION in stages else ():
            trial = model.SceneModel(priors, fields, overlap.with_overlap(data_models, exponent))
            precisions[exponent] = self._trial(trial, held_out, answerers).tolist()
        best = max(
            precisions, key=lambda e: sum(precisions[e]), default=old.discount.overlap if old else 0
        )
        manifest = model.Manifest(
            1, "dissertation", self._trunk_name, priors, overlap.with_overlap(data_models, best)
        )
        write_record(work / MANIFEST, manifest)
        return fitted_part(manifest, stages, self.examples, held_out, patches, precisions)

    def _heads(self, plan_rng: np.random.Generator, head_rng: np.random.Generator) -> int:
        """Returns the number of patches."""
        suited = PATCHES_PER_OBJECT * int(object_counts(self.examples).sum())
        patches = self.request.patches or min(max(suited, LEAST_PATCHES), MOST_PATCHES)
        if not (heads := self.work / HEADS).exists():
            # More passes than this learn the photos by heart.
            epochs = min(math.ceil(3 * math.sqrt(MOST_PATCHES / patches)), 10)
            plans = plan_patches(self.examples, patches, plan_rng)
            train_heads(plans, self._trunk, epochs, self.work, heads, head_rng, self.report)
        return patches

    def _kept(self, name: str, make: Callable[[], Floats]) -> Floats:
        return np.asarray(kept_arrays(self.work / f"{name}.npz", lambda: {name: make()})[name])

    def _answers(self, networks: PatchNetworks, held_out: Sequence[Example]) -> list[Answerer]:
        def outputs(example: Example) -> Floats:
            return networks.every_output(read_photo(example.path))

        answerers: list[Answerer] = []
        for number, example in enumerate(held_out):
            self.report("Answering about the held-out photos", number, len(held_out))
            answerers.append(
                StoredAnswerer(self._kept(f"answers-{number}", partial(outputs, example)))
            )
        return answerers

    def _fields(self, rng: np.random.Generator) -> tuple[Field, ...]:
        path = self.work / FIELDS
        if not path.exists():
            fields = []
            for number, side in enumerate(TABLE_SIDES):
                self.report("Learning the fields", number, len(TABLE_SIDES))
                fields.append(learn_field(Top(side, side), self.priors, THOROUGH, rng))
            model.write_fields(path, tuple(fields))
        return model.read_fields(path, self.priors)

    def _trial(
        self, trial: model.SceneModel, held_out: Sequence[Example], answerers: Sequence[Answerer]
    ) -> Floats:
        def precisions() -> Floats:
            shared = held_out, answerers, self.request.seed, self.report
            return np.array(
                [overlap.held_out_precision(trial, m, *shared) for m in overlap.METHODS]
            )

        return self._kept(f"overlap-{trial.data_models.discount.overlap}", precisions)
