"""Runs that are kept in the project. Opening one needs no network."""

from collections.abc import Callable
from dataclasses import asdict, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any
from uuid import uuid4

import numpy as np

from epviewer.geometry.camera import Camera
from epviewer.geometry.table_shape import TableShape
from epviewer.priors.parameters import default_priors
from epviewer.pursuit.settings import (
    DeviceChoice,
    PriorKind,
    PursuitMethod,
    PursuitSettings,
    QuestionRule,
    Recipe,
)
from epviewer.records.answers import AnswerSource, KnownObjects
from epviewer.records.labels import Label
from epviewer.records.project import SavedRun
from epviewer.records.steps import Step
from epviewer.records.table import KnownTable
from epviewer.store.edits import additions_of, removals_of
from epviewer.store.run_encoding import decode_steps, encode_steps
from epviewer.util.errors import UserError, cause
from epviewer.util.text import summarise_lines
from epviewer.workspace.background.jobs import JobQueue
from epviewer.workspace.background.model_loader import DetectorInfo
from epviewer.workspace.background.photo_loader import LoadedPhoto
from epviewer.workspace.project.editor import ProjectEditor
from epviewer.workspace.pursue.runs import PursuitRun, RunSetup


class RunArchive:
    def __init__(self, editor: ProjectEditor) -> None:
        self.jobs = JobQueue(editor.post, editor.notify_changed, editor.show_error)
        self._editor = editor
        self._waiting: dict[PursuitRun, tuple[LoadedPhoto, SavedRun, list[Step]]] = {}

    def load_runs(self, picture: LoadedPhoto, arrived: Callable[[list[PursuitRun]], None]) -> bool:
        """Whether the photo has any. They arrive with the oldest first, less the damaged ones."""

        def read(saved: list[SavedRun]) -> tuple[list[PursuitRun], list[str]]:
            runs = []
            problems = []
            for one in sorted(saved, key=lambda one: one.created):
                try:
                    runs.append(_opened(one))
                except UserError as error:
                    problems.append(f"{one.photo}: {error}")
            return runs, problems

        def done(result: tuple[list[PursuitRun], list[str]]) -> None:
            if result[1] and picture is self._editor.loaded_photo:
                self._editor.show_error(summarise_lines(result[1]))
            arrived(result[0])

        with self._editor.catch_user_errors():
            if saved := self._editor.project.records(SavedRun, photo=picture.entry.path):
                self.jobs.submit(lambda _: read(saved), done)
                return True
        return False

    def save(self, run: PursuitRun, picture: LoadedPhoto) -> None:
        """It replaces what was saved of the same run before."""
        assert run.detector_info is not None
        setup = run.setup
        steps = [*run.steps]
        settings = asdict(setup.settings) | {"device": setup.device, "branch": run.branch_title}
        settings["prior"] = setup.settings.resolve_prior(setup.recipe)
        settings["synonyms"] = [list(category.synonyms) for category in run.categories]
        settings["known"] = run.known_table and asdict(run.known_table)
        settings["oracle"] = run.oracle and [
            part.tolist() for part in (run.oracle.boxes, run.oracle.categories, run.oracle.crowds)
        ]
        when = datetime.now(UTC).isoformat(timespec="seconds")
        path = picture.entry.path
        heading = SavedRun(
            uuid4().hex,
            path,
            when,
            run.detector_info.identity,
            settings,
            (*run.category_names,),
            b"",
        )
        self._waiting[run] = waiting = picture, heading, steps
        self.jobs.submit(lambda _: encode_steps(steps), partial(self._write, run, waiting))
        self._editor.show_status("Saving the run")

    def delete(self, run: PursuitRun) -> None:
        if run.saved_run:
            self._editor.commit("Delete the saved run", removals_of(self._stored(run.saved_run)))
            run.saved_run = None
            self._editor.show_status("The run is no longer in the project")

    def flush(self) -> None:
        """Call this before the project is closed."""
        for run, waiting in list(self._waiting.items()):
            self._write(run, waiting, encode_steps(waiting[2]))

    def _write(
        self, run: PursuitRun, waiting: tuple[LoadedPhoto, SavedRun, list[Step]], steps: bytes
    ) -> None:
        if self._waiting.get(run) is waiting:
            picture, heading, written = self._waiting.pop(run)
            older = self._stored(run.saved_run) if run.saved_run else []
            run.saved_run = replace(heading, steps=steps)
            run.saved_step_count = len(written)
            changes = [*removals_of(older), *additions_of([run.saved_run])]
            self._editor.commit("Save the run", changes, picture, undoable=False)
            stuck = self._editor.edit_history and self._editor.edit_history.unsaved_count
            self._editor.show_status(None if stuck else "The run is saved in the project")

    def _stored(self, saved: SavedRun) -> list[SavedRun]:
        """Another window may have removed it."""
        with self._editor.catch_user_errors():
            return self._editor.project.records(SavedRun, id=saved.id)
        return []


def _opened(saved: SavedRun) -> PursuitRun:
    steps = decode_steps(saved.steps)
    said = saved.settings
    try:
        rule = said["rule"] and QuestionRule(said["rule"])
        recipe = Recipe.DEFAULT if steps[0].answers.sightings else Recipe.DISSERTATION
        prior = PriorKind(
            said.get("prior") or (PriorKind.EVEN if recipe is Recipe.DEFAULT else PriorKind.MRF)
        )
        settings = PursuitSettings(
            PursuitMethod(said["method"]), said["questions"], said["seed"], rule
        )
        if prior is not settings.resolve_prior(recipe):
            settings = replace(settings, prior=prior)
        setup = RunSetup(recipe, DeviceChoice(said.get("device", DeviceChoice.AUTO)), settings)
        shipped = {category.name: category.synonyms for category in default_priors().categories}
        synonyms = said.get("synonyms", [shipped.get(name, ()) for name in saved.categories])
        named = zip(saved.categories, synonyms, strict=True)
        model = DetectorInfo(saved.model, tuple(Label(n, synonyms=tuple(s)) for n, s in named))
        run = PursuitRun(
            setup, steps, model, said.get("branch"), saved_run=saved, saved_step_count=len(steps)
        )
        if known := said.get("known"):
            lens: Any = {
                k: tuple(v) if isinstance(v, list) else v for k, v in known["camera"].items()
            }
            run.known_table = KnownTable(
                TableShape(**known["top"]), Camera(**lens), known["metric"]
            )
        if oracle := said.get("oracle"):
            found, crowds = (np.reshape(oracle[part], (-1, 4)) for part in (0, 2))
            run.oracle = KnownObjects(found, np.array(oracle[1], int), AnswerSource.LABELS, crowds)
    except (LookupError, ValueError, TypeError) as error:
        raise UserError(f"a saved run is damaged: {cause(error)}") from error
    return run
