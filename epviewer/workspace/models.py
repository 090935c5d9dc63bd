"""The networks that the window may need. Each loads on first use, on the thread that needs it."""

import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

from epviewer.geometry.arrays import Floats, Pixels
from epviewer.pursuit.settings import Recipe, Settings
from epviewer.scene.labels import Category
from epviewer.scene.photo import Photo
from epviewer.scene.progress import Report
from epviewer.scene.prompts import Prompt
from epviewer.scene.steps import Step
from epviewer.scene.table import KnownTable


class StepSource(Protocol):
    @property
    def categories(self) -> Sequence[Category]: ...

    @property
    def identity(self) -> str: ...

    def steps(
        self, photo: Photo, settings: Settings, known: KnownTable | None
    ) -> Iterator[Step]: ...


class Outliner(Protocol):
    def embed(self, pixels: Pixels, region: Floats) -> Any: ...

    def outlines(self, embedding: Any, prompt: Prompt) -> list[Floats]: ...


class Models:
    def __init__(
        self, folder: Path | None = None, recipe: Recipe = Recipe.DEFAULT, device: str = "auto"
    ) -> None:
        self._folder, self._recipe, self._device = folder, recipe, device
        self._detector: StepSource | None = None
        self._segmenter: Outliner | None = None
        self._loading = threading.Lock()

    def detector(self, report: Report) -> StepSource:
        if not self._detector:
            report("Loading the networks", 0, 0)
        with self._loading:
            from epviewer.pursuit.recipes import load_detector

            self._detector = self._detector or load_detector(
                self._folder, self._recipe, self._device, report
            )
        return self._detector

    def segmenter(self, report: Report) -> Outliner:
        if not self._segmenter:
            report("Loading the segmenter", 0, 0)
            with self._loading:
                from epviewer.networks.segmenter import Segmenter

                self._segmenter = self._segmenter or Segmenter(self._device, report)
        return self._segmenter
