"""`epviewer train`: every stage in turn, each kept on disk so that a rerun goes on from there."""

import hashlib
import math
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import filelock
import numpy as np

from epviewer.formats.coco import read_coco
from epviewer.geometry.arrays import Floats
from epviewer.geometry.tops import Top
from epviewer.inference.field_learning import THOROUGH, learn_field
from epviewer.networks.answering import PatchNetworks, StoredAnswerer
from epviewer.networks.devices import choose_device
from epviewer.networks.trunks import DEFAULT_TRUNK, Trunk
from epviewer.priors.field import Field
from epviewer.priors.parameters import PriorParameters, shipped_priors
from epviewer.priors.table import TABLE_SIDES
from epviewer.pursuit import model
from epviewer.scene.answers import Answerer
from epviewer.scene.errors import UserError, cause
from epviewer.scene.files import read_record, replacing, write_record
from epviewer.scene.labels import LabelledPhoto
from epviewer.scene.photo import read_photo, size_mismatch
from epviewer.scene.progress import Report
from epviewer.training import overlap
from epviewer.training.card import model_card
from epviewer.training.data_models import fit_data_models
from epviewer.training.examples import Example, as_example, object_counts
from epviewer.training.heads import train_heads
from epviewer.training.patches import plan_patches
from epviewer.training.split import split_examples

WORK = "unfinished"  # the folder, inside the model's, that holds the stages
MOST_PATCHES, LEAST_PATCHES, PATCHES_PER_OBJECT = 40_000, 2_000, 25
MOST_HELD_OUT = 36


@dataclass(frozen=True)
class Request:
    labels: Path
    images: Path | None
    out: Path
    trunk: str | None = None
    patches: int | None = None
    priors: Path | None = None
    credit: str = ""
    seed: int = 0
    device: str = "auto"


def train_model(request: Request, report: Report, say: Callable[[str], None]) -> bool:
    """Returns whether every photo and label could be used. Those that could not are named."""
    device = choose_device(request.device)
    priors = read_record(request.priors, PriorParameters) if request.priors else shipped_priors()
    labels = read_coco(request.labels, request.images)
    photos, problems = _readable(labels.photos, report)
    if problems and not photos:
        raise UserError(f"{problems[0]}; no other photo can be used either: is --images right?")
    for problem in labels.problems + problems:
        say(problem)
    examples = [as_example(photo, priors.categories, priors.table_labels) for photo in photos]
    for_heads, held_out = split_examples(examples, MOST_HELD_OUT)
    _check_enough(request.labels, for_heads, held_out, priors, say)

    trunk_name = request.trunk or DEFAULT_TRUNK
    trunk = Trunk(trunk_name, device, report)
    try:
        request.out.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(request.out / f"{WORK}.lock", blocking=False):
            work = _work_folder(request, photos, priors)
            _Stages(request, work, priors, report).run(trunk_name, trunk, for_heads, held_out)
            _publish(work, request.out)
        (request.out / f"{WORK}.lock").unlink(missing_ok=True)
    except filelock.Timeout as error:
        raise UserError(f"{request.out}: another training is writing here") from error
    except OSError as error:
        raise UserError(f"{error.filename or request.out}: {cause(error)}") from error
    return not labels.problems and not problems


def _readable(
    photos: Sequence[LabelledPhoto], report: Report
) -> tuple[list[LabelledPhoto], list[str]]:
    good, problems = [], []
    for number, photo in enumerate(photos):
        report("Checking the photos", number, len(photos))
        try:
            frame = read_photo(photo.path).frame
        except UserError as error:
            problems.append(str(error))
            continue
        if frame == photo.frame:
            good.append(photo)
        else:
            problems.append(size_mismatch(photo.path, frame, photo.frame))
    return good, problems


def _check_enough(
    labels: Path,
    for_heads: Sequence[Example],
    held_out: Sequence[Example],
    priors: PriorParameters,
    say: Callable[[str], None],
) -> None:
    if not held_out:
        wanted = ", ".join(priors.names)
        raise UserError(f"{labels}: training needs at least two photos with any of {wanted}")
    for name, count in zip(priors.names, object_counts(for_heads), strict=True):
        if count == 0:
            say(f"{labels}: there is no {name} to learn from, so the model will find none")
    if not any(example.tables for example in for_heads):
        say(f"{labels}: there is no table to learn from, so the model's outlines will be poor")


def _work_folder(
    request: Request, photos: Sequence[LabelledPhoto], priors: PriorParameters
) -> Path:
    """Named by all that the stages depend on. What other inputs left behind is removed."""
    files = [(photo.path.name, photo.path.stat().st_mtime_ns) for photo in photos]
    inputs = repr((files, priors, request.trunk, request.patches, request.seed))
    digest = hashlib.sha256(inputs.encode(errors="replace") + request.labels.read_bytes())
    work = request.out / WORK / f"stages-{digest.hexdigest()[:16]}"
    work.mkdir(parents=True, exist_ok=True)
    for other in set(work.parent.glob("stages-*")) - {work}:
        shutil.rmtree(other)
    return work


def _publish(work: Path, out: Path) -> None:
    """Without its manifest a folder is no model, so it is never half old and half new."""
    (out / model.MANIFEST).unlink(missing_ok=True)
    for name in (model.HEADS, model.FIELDS, model.CARD, model.MANIFEST):
        with replacing(out / name) as draft:
            shutil.copyfile(work / name, draft)
    shutil.rmtree(work)
    if not any(work.parent.iterdir()):
        work.parent.rmdir()


@dataclass(frozen=True)
class _Stages:
    request: Request
    work: Path
    priors: PriorParameters
    report: Report

    def run(
        self, name: str, trunk: Trunk, for_heads: Sequence[Example], held_out: Sequence[Example]
    ) -> None:
        plan_rng, head_rng, field_rng = np.random.default_rng(self.request.seed).spawn(3)
        suited = PATCHES_PER_OBJECT * int(object_counts(for_heads).sum())
        patches = self.request.patches or min(max(suited, LEAST_PATCHES), MOST_PATCHES)
        heads = self.work / model.HEADS
        if not heads.exists():
            # More passes than this learn the photos by heart.
            epochs = min(math.ceil(3 * math.sqrt(MOST_PATCHES / patches)), 10)
            plans = plan_patches(for_heads, patches, plan_rng)
            train_heads(plans, trunk, epochs, self.work, heads, head_rng, self.report)
        answerers = self._answers(PatchNetworks(trunk, heads, len(self.priors.names)), held_out)
        data_models = fit_data_models(held_out, answerers)
        fields = self._fields(field_rng)

        precisions = {}
        for exponent in overlap.EXPONENTS:
            trial = model.SceneModel(
                self.priors, fields, overlap.with_overlap(data_models, exponent)
            )
            precisions[exponent] = self._trial(trial, held_out, answerers).tolist()
        best = overlap.with_overlap(data_models, max(precisions, key=lambda e: sum(precisions[e])))

        manifest = model.Manifest(1, "dissertation", name, self.priors, best)
        write_record(self.work / model.MANIFEST, manifest)
        request = self.request
        card = model_card(
            manifest,
            request.labels.name,
            request.credit,
            for_heads,
            held_out,
            patches,
            request.seed,
            precisions,
        )
        (self.work / model.CARD).write_text(card, encoding="utf-8", errors="replace")

    def _kept(self, name: str, make: Callable[[], Floats]) -> Floats:
        path = self.work / f"{name}.npy"
        if not path.exists():
            array = make()
            with replacing(path) as draft:
                np.save(draft, array)
        return np.asarray(np.load(path, allow_pickle=False))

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
        path = self.work / model.FIELDS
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
