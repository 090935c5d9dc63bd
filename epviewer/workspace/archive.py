"""Runs that are kept in the project. Opening one needs no network."""

from collections.abc import Callable
from dataclasses import asdict, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any
from uuid import uuid4

import numpy as np

from epviewer.geometry.camera import Camera
from epviewer.geometry.tops import Top
from epviewer.priors.parameters import shipped_priors
from epviewer.pursuit.settings import Device, Method, Prior, Recipe, Rule, Settings
from epviewer.scene.answers import Objects, Teller
from epviewer.scene.errors import UserError, cause
from epviewer.scene.labels import Label
from epviewer.scene.records import SavedRun
from epviewer.scene.steps import Step
from epviewer.scene.table import KnownTable
from epviewer.scene.words import first_of
from epviewer.store.edits import added, removed
from epviewer.store.runs import decode_steps, encode_steps
from epviewer.workspace.bench import Workbench
from epviewer.workspace.jobs import Jobs
from epviewer.workspace.models import Description
from epviewer.workspace.pictures import Picture
from epviewer.workspace.runs import Run, Setup


class Archive:
    def __init__(self, bench: Workbench) -> None:
        self.jobs = Jobs(bench.post, bench.changed, bench.fail)
        self._bench = bench
        self._waiting: dict[Run, tuple[Picture, SavedRun, list[Step]]] = {}

    def open_all(self, picture: Picture, arrived: Callable[[list[Run]], None]) -> bool:
        """Whether the photo has any. They arrive with the oldest first, less the damaged ones."""

        def read(saved: list[SavedRun]) -> tuple[list[Run], list[str]]:
            runs, problems = [], []
            for one in sorted(saved, key=lambda one: one.created):
                try:
                    runs.append(_opened(one))
                except UserError as error:
                    problems.append(f"{one.photo}: {error}")
            return runs, problems

        def done(result: tuple[list[Run], list[str]]) -> None:
            if result[1] and picture is self._bench.picture:
                self._bench.fail(first_of(result[1]))
            arrived(result[0])

        with self._bench.guarded():
            if saved := self._bench.project.records(SavedRun, photo=picture.entry.path):
                self.jobs.submit(lambda _: read(saved), done)
                return True
        return False

    def save(self, run: Run, picture: Picture) -> None:
        """It replaces what was saved of the same run before."""
        assert run.model is not None
        setup, steps = run.setup, [*run.steps]
        settings = asdict(setup.settings) | {"device": setup.device, "branch": run.branch}
        settings["prior"] = setup.settings.prior_in(setup.recipe)
        settings["synonyms"] = [list(category.synonyms) for category in run.categories]
        settings["known"] = run.known and asdict(run.known)
        settings["oracle"] = run.oracle and [
            part.tolist() for part in (run.oracle.boxes, run.oracle.categories, run.oracle.crowds)
        ]
        when, path = datetime.now(UTC).isoformat(timespec="seconds"), picture.entry.path
        heading = SavedRun(
            uuid4().hex, path, when, run.model.identity, settings, (*run.names,), b""
        )
        self._waiting[run] = waiting = picture, heading, steps
        self.jobs.submit(lambda _: encode_steps(steps), partial(self._write, run, waiting))
        self._bench.say("Saving the run")

    def delete(self, run: Run) -> None:
        if run.saved:
            self._bench.commit("Delete the saved run", removed(self._stored(run.saved)))
            run.saved = None
            self._bench.say("The run is no longer in the project")

    def flush(self) -> None:
        """Call this before the project is closed."""
        for run, waiting in list(self._waiting.items()):
            self._write(run, waiting, encode_steps(waiting[2]))

    def _write(self, run: Run, waiting: tuple[Picture, SavedRun, list[Step]], steps: bytes) -> None:
        if self._waiting.get(run) is waiting:
            picture, heading, written = self._waiting.pop(run)
            older = self._stored(run.saved) if run.saved else []
            run.saved, run.saved_steps = replace(heading, steps=steps), len(written)
            changes = [*removed(older), *added([run.saved])]
            self._bench.commit("Save the run", changes, picture, undoable=False)
            stuck = self._bench.ledger and self._bench.ledger.unsaved
            self._bench.say(None if stuck else "The run is saved in the project")

    def _stored(self, saved: SavedRun) -> list[SavedRun]:
        """Another window may have removed it."""
        with self._bench.guarded():
            return self._bench.project.records(SavedRun, id=saved.id)
        return []


def _opened(saved: SavedRun) -> Run:
    steps, said = decode_steps(saved.steps), saved.settings
    try:
        rule = said["rule"] and Rule(said["rule"])
        recipe = Recipe.DEFAULT if steps[0].answers.sightings else Recipe.DISSERTATION
        prior = Prior(said.get("prior") or (Prior.EVEN if recipe is Recipe.DEFAULT else Prior.MRF))
        settings = Settings(Method(said["method"]), said["questions"], said["seed"], rule)
        if prior is not settings.prior_in(recipe):
            settings = replace(settings, prior=prior)
        setup = Setup(recipe, Device(said.get("device", Device.AUTO)), settings)
        shipped = {category.name: category.synonyms for category in shipped_priors().categories}
        synonyms = said.get("synonyms", [shipped.get(name, ()) for name in saved.categories])
        named = zip(saved.categories, synonyms, strict=True)
        model = Description(saved.model, tuple(Label(n, synonyms=tuple(s)) for n, s in named))
        run = Run(setup, steps, model, said.get("branch"), saved=saved, saved_steps=len(steps))
        if known := said.get("known"):
            lens: Any = {
                k: tuple(v) if isinstance(v, list) else v for k, v in known["camera"].items()
            }
            run.known = KnownTable(Top(**known["top"]), Camera(**lens), known["metric"])
        if oracle := said.get("oracle"):
            found, crowds = (np.reshape(oracle[part], (-1, 4)) for part in (0, 2))
            run.oracle = Objects(found, np.array(oracle[1], int), Teller.LABELS, crowds)
    except (LookupError, ValueError, TypeError) as error:
        raise UserError(f"a saved run is damaged: {cause(error)}") from error
    return run
