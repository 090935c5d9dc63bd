"""The stored form of a run's settings. `store.run_encoding` has that of its steps.

The keys are in users' files. They are spelt out, so that the code's fields can be renamed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from epviewer.geometry.camera import Camera
from epviewer.geometry.table_shape import TableShape
from epviewer.priors.deferred import parameters
from epviewer.pursuit.settings import (
    DeviceChoice,
    PriorKind,
    PursuitMethod,
    PursuitSettings,
    QuestionRule,
    Recipe,
)
from epviewer.records.answers import AnswerSource, KnownObjects
from epviewer.records.identities import identify_steps
from epviewer.records.labels import Label
from epviewer.records.network_choice import DetectorOptions, NetworkChoice
from epviewer.records.project import SavedRun
from epviewer.records.table import KnownTable
from epviewer.store.run_encoding import decode_steps
from epviewer.util.errors import UserError, cause
from epviewer.workspace.background.model_loader import DetectorInfo
from epviewer.workspace.pursue.runs import PursuitRun, RunSetup


def encode_run_settings(run: PursuitRun) -> dict[str, Any]:
    """What it takes, beside its steps, to go on with a run: the value of `SavedRun.settings`."""
    settings = run.setup.settings
    name_lists = {
        "networks": [choice.name for choice in run.setup.options.networks],  # as they were chosen
        "networks_run": list(run.detector_info.network_names if run.detector_info else ()),
        "find": list(run.setup.options.find),
    }
    return {
        **{key: names for key, names in name_lists.items() if names},
        **({"boxes_only": True} if settings.boxes_only else {}),
        "method": settings.method,
        "questions": settings.questions,
        "seed": settings.seed,
        "rule": settings.rule,
        "prior": settings.resolve_prior(run.setup.recipe),
        "device": run.setup.device,
        "branch": run.branch_title,
        "synonyms": [list(category.synonyms) for category in run.categories],
        "known": _encode_known_table(run.known_table) if run.known_table else None,
        "oracle": _encode_oracle(run.oracle) if run.oracle else None,
    }


def restore_run(record: SavedRun) -> PursuitRun:
    """A saved run, with its steps. Raises a UserError if it is damaged.

    A key that is read with `get` may be missing from a run that an earlier version saved.
    """
    decoded_steps = decode_steps(record.steps)
    stored = record.settings
    try:
        steps = identify_steps(decoded_steps)
        known_table = stored.get("known")
        oracle = stored.get("oracle")
        return PursuitRun(
            setup=_decode_setup(stored, Recipe.from_answers(steps[0].answers)),
            steps=steps,
            detector_info=DetectorInfo(
                identity=record.model,
                categories=_decode_categories(record),
                network_names=_decode_names(stored, "networks_run"),
            ),
            branch_title=stored.get("branch"),
            known_table=_decode_known_table(known_table) if known_table else None,
            oracle=_decode_oracle(oracle) if oracle else None,
            saved_run=record,
            saved_step_count=len(steps),
        )
    except (LookupError, ValueError, TypeError) as error:
        raise UserError(f"a saved run is damaged: {cause(error)}") from error


def _decode_setup(stored: Mapping[str, Any], recipe: Recipe) -> RunSetup:
    settings = PursuitSettings(
        rule=QuestionRule(stored["rule"]) if stored["rule"] else None,
        method=PursuitMethod(stored["method"]),
        questions=stored["questions"],
        seed=stored["seed"],
        boxes_only=bool(stored.get("boxes_only")),
    )
    # The recipe's default prior is left as None, as it is in a new run's settings.
    prior = PriorKind(stored.get("prior") or recipe.spec.legacy_prior)
    if prior is not settings.resolve_prior(recipe):
        settings = replace(settings, prior=prior)
    device = DeviceChoice(stored.get("device", DeviceChoice.AUTO))
    options = DetectorOptions(  # only names: `NetworkSelection` says whether they may be loaded
        networks=tuple(map(NetworkChoice, _decode_names(stored, "networks"))),
        find=_decode_names(stored, "find"),
    )
    return RunSetup(recipe, device, settings, options)


def _decode_names(stored: Mapping[str, Any], key: str) -> tuple[str, ...]:
    return tuple(map(str, stored.get(key, ())))


def _decode_categories(record: SavedRun) -> tuple[Label, ...]:
    shipped = {
        category.name: category.synonyms for category in parameters.default_priors().categories
    }
    shipped_synonyms = [shipped.get(name, ()) for name in record.categories]
    all_synonyms = record.settings.get("synonyms", shipped_synonyms)
    return tuple(
        Label(name, synonyms=tuple(synonyms))
        for name, synonyms in zip(record.categories, all_synonyms, strict=True)
    )


def _encode_known_table(known_table: KnownTable) -> dict[str, Any]:
    top = known_table.top
    camera = known_table.camera
    return {
        "top": {"length": top.length, "width": top.width, "round": top.round},
        "camera": {
            "position": camera.position,
            "yaw": camera.yaw,
            "pitch": camera.pitch,
            "roll": camera.roll,
            "focal": camera.focal,
            "principal": camera.principal,
        },
        "metric": known_table.metric,
    }


def _decode_known_table(stored: Mapping[str, Any]) -> KnownTable:
    top = stored["top"]
    camera = stored["camera"]
    return KnownTable(
        top=TableShape(length=top["length"], width=top["width"], round=top.get("round", False)),
        camera=Camera(
            position=tuple(camera["position"]),
            yaw=camera["yaw"],
            pitch=camera["pitch"],
            roll=camera["roll"],
            focal=camera["focal"],
            principal=tuple(camera["principal"]),
        ),
        metric=stored["metric"],
    )


def _encode_oracle(oracle: KnownObjects) -> list[Any]:
    return [oracle.boxes.tolist(), oracle.categories.tolist(), oracle.crowds.tolist()]


def _decode_oracle(stored: Sequence[Any]) -> KnownObjects:
    boxes, categories, crowds = stored
    return KnownObjects(
        boxes=np.reshape(boxes, (-1, 4)),
        categories=np.array(categories, int),
        source=AnswerSource.LABELS,
        crowds=np.reshape(crowds, (-1, 4)),
    )
