"""Scoring a project's labelled photos in the background, with results that grow photo by photo."""

from collections.abc import Sequence
from functools import partial

import platformdirs

from epviewer.pursuit.folder import model_folder
from epviewer.pursuit.settings import Method
from epviewer.scene.dataset import ALL_SPLITS
from epviewer.scene.outside import Results
from epviewer.scene.progress import Report
from epviewer.scene.words import first_of
from epviewer.workspace.bench import Workbench
from epviewer.workspace.jobs import Jobs
from epviewer.workspace.models import Models
from epviewer.workspace.runs import Setup
from epviewer.workspace.study import Brief, Standing, Study


class Evaluating:
    def __init__(self, bench: Workbench, models: Models) -> None:
        self.standing: Standing | None = None
        self.setup: Setup | None = None  # with which that was reached
        self.every_method = False
        self.every_split = False  # or only the held-out photos, if there are any
        self.cache = platformdirs.user_cache_path("epviewer") / "answers"
        self.jobs = Jobs(bench.post, bench.changed, bench.fail)
        self._bench, self._models = bench, models
        self._study: Study | None = None

    def start(self, setup: Setup, files: Sequence[Results]) -> None:
        """On the photos that the list shows. The networks' earlier answers are reused."""
        bench, models = self._bench, self._models
        if not (bench.ledger and bench.ledger.path.exists()):
            bench.fail("There is nothing to score: no photo has labels yet")
            return
        setup = setup.with_method(Method.EP)
        photos = {bench.project.file_of(name): name for name in bench.library.shown}
        project = bench.ledger.path
        every_method = self.every_method
        split = ALL_SPLITS if self.every_split else None

        def prepare(report: Report) -> Study:
            brief = Brief(
                project=project,
                photos=photos,
                settings=setup.settings,
                every_method=every_method,
                files=[*files],
                cache=self.cache,
                model=model_folder(models.folders.get(setup.recipe), setup.recipe),
                split=split,
            )
            detector = models.detector(report, setup.recipe, setup.device)
            return models.worker.keep(Study, detector, brief, report)

        self.forget()
        self.setup = setup
        self.jobs.submit(prepare, self._go_on)
        bench.note = None
        bench.fail(None)

    def cancel(self) -> None:
        """The photos that are finished still count."""
        self.jobs.cancel()
        self._bench.note = "The evaluation is cancelled"
        if study := self._study:
            self._study, call = None, self._models.worker.call
            self.jobs.submit(lambda _: call(Study.standing, study), partial(self._arrived, None))
        self._bench.changed()

    def forget(self) -> None:
        self.jobs.cancel()
        self.standing = self.setup = self._study = None

    def _go_on(self, study: Study) -> None:
        self._study = study
        call = self._models.worker.call
        self.jobs.submit(
            lambda report: call(Study.go_on, study, report), partial(self._arrived, study)
        )

    def _arrived(self, study: Study | None, standing: Standing) -> None:
        self.standing, self._study = standing, None
        if study and standing.done < standing.total:
            self._go_on(study)
        elif problems := standing.problems:
            self._bench.fail(first_of(problems))
        self._bench.changed()
