"""A made-up run of three steps with its photo. It needs neither a network nor a sampler."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.photos.decoder import Photo
from epviewer.pursuit.settings import PursuitSettings
from epviewer.records.answers import Answers, Sightings
from epviewer.records.network_choice import NO_OPTIONS
from epviewer.records.steps import StepDiagnostics
from epviewer.workspace.pursue.run_files import PhotoRun, new_run, save_run
from tests.support import outlined_run
from tests.support.outlined_run import DETECTIONS, FRAME

CELLS = ([], [0, 13], [110])  # that each step asks about
PHOTO_COLOUR = (200, 120, 60)
MAX_ENTROPY = 4.0  # at step 0, in the left half. Each step halves it, and the right half has none.


def answers_about(cells):
    """Each answer sights the plate, and gives it 0.7."""
    count = len(cells)
    return Answers(
        cells=np.array(cells, int),
        categories=np.tile([0.1, 0.7, 0.0, 0.2, 0.0], (count, 1)),
        scales=np.full((count, 4), 0.25),
        table=np.zeros(count),
        sightings=Sightings(
            answer_rows=np.arange(count),
            categories=np.zeros(count, int),
            boxes=np.tile(FRAME.to_unit(outlined_run.RIM.box), (count, 1)),
            scores=np.full(count, 0.7),
            is_truncated=np.zeros(count, bool),
        ),
    )


def made_up_run(table=None):
    """The first step has no detection, the second the plate, and the third all three objects."""
    template = outlined_run.outlined_step(table or outlined_run.found_table())
    is_left = boxes.centres(annocells.BOXES)[:, 0] < 0.5
    steps = []
    for number, cells in enumerate(CELLS):
        entropies = is_left * MAX_ENTROPY / 2**number
        detections = DETECTIONS.select(np.arange((0, 1, 3)[number]))
        step = replace(
            template,
            number=number,
            answers=answers_about(cells),
            belief=replace(template.belief, entropies=entropies),
            detections=detections,
            diagnostics=StepDiagnostics(entropies / 2, 1.0, detections),
            question_count=sum(map(len, CELLS[: number + 1])),
            budget=3,
        )
        steps.append(step)
    detector = outlined_run.OutliningDetector(template)
    run = replace(new_run(detector, PursuitSettings(questions=3), NO_OPTIONS), steps=steps)
    pixels = np.full((FRAME.height, FRAME.width, 3), PHOTO_COLOUR, np.uint8)
    return PhotoRun(run, Photo(Path("dinner.jpg"), pixels, focal=700.0), "dinner.jpg")


def write_made_up_run(path, table=None):
    save_run(path, made_up_run(table))
    return path
