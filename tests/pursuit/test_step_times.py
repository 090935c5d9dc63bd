"""Whose time the segmenter's is."""

from pathlib import Path

import numpy as np
import pytest

from epviewer.photos.decoder import Photo
from epviewer.pursuit import loop
from epviewer.pursuit.default import photo_evidence
from epviewer.pursuit.default.photo_evidence import PhotoEvidence
from epviewer.pursuit.default.reasoner import create_default_pursuit
from epviewer.pursuit.default.table_estimate import TableEstimator
from epviewer.pursuit.settings import PursuitSettings
from tests.inference.table_top.scenes import DrawnMasks
from tests.support import default_fixtures

EMBEDDING_SECONDS = 100
READING_SECONDS = 1


class TickingMasks(DrawnMasks):
    """A segmenter that is the only thing to move the clock."""

    clock = 0

    def look(self, _photo):
        self.clock += EMBEDDING_SECONDS
        return self

    def read(self, prompts):
        self.clock += READING_SECONDS
        return super().read(prompts)


@pytest.mark.slow
def test_the_segmenter_s_time_is_the_networks_and_not_the_inference_s(sighting_model, monkeypatch):
    masks = TickingMasks(np.zeros((480, 640), int))
    for module in (loop, photo_evidence):
        monkeypatch.setattr(module, "perf_counter", lambda: masks.clock)
    monkeypatch.setattr(TableEstimator, "estimate", lambda *_: None)
    photo = Photo(Path(), np.zeros((480, 640, 3), np.uint8))
    fake_objects = default_fixtures.place_settings(sighting_model.priors)
    answerer = default_fixtures.FakeDefaultDetector(sighting_model, fake_objects).sees(photo.frame)
    pursuit = create_default_pursuit(
        sighting_model,
        answerer,
        photo.frame,
        PursuitSettings(questions=4),
        evidence=PhotoEvidence(photo, masks.look),
    )
    steps = list(pursuit.steps())
    assert steps[1].segmenter_seconds > EMBEDDING_SECONDS > steps[2].segmenter_seconds
    assert sum(step.network_seconds for step in steps) == masks.clock
    assert [step.inference_seconds for step in steps] == [0, 0, 0]
