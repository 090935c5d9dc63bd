import numpy as np
import pytest

import epviewer as ep
from tests.support.default_fixtures import FRAME, FakeDefaultDetector


@pytest.fixture
def fake_detector(sighting_model, fake_objects):
    return ep.Detector(FakeDefaultDetector(sighting_model, fake_objects))


@pytest.fixture
def blank():
    return np.zeros((FRAME.height, FRAME.width, 3), np.uint8)
