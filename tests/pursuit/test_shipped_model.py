"""A trained detector gives the shipped model on its own networks, to be compared with."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from epviewer.pursuit.default import detector as default_detector
from epviewer.pursuit.default.detector import DefaultDetector
from epviewer.pursuit.model_folder import MANIFEST_FILE, resolve_model_folder
from epviewer.records.network_choice import DetectorOptions
from epviewer.util.files import write_json_record
from epviewer.util.progress import ignore_progress


@pytest.fixture(autouse=True)
def no_networks(monkeypatch):
    def ensemble(choices, vocabulary, *_):
        return SimpleNamespace(
            names=[choice.name for choice in choices],
            networks=choices,
            can_name=lambda: np.ones((len(choices), len(vocabulary)), bool),
        )

    monkeypatch.setattr(default_detector, "DetectorEnsemble", ensemble)
    monkeypatch.setattr(DefaultDetector, "_warm_up", lambda _: None)


@pytest.fixture
def trained(tmp_path, sighting_model):
    model = replace(sighting_model, score_weights=sighting_model.score_weights[::-1])
    write_json_record(tmp_path / MANIFEST_FILE, model)
    return tmp_path


def load(folder, networks=(), find=()):
    return DefaultDetector(folder, "cpu", ignore_progress, DetectorOptions.parse(networks, find))


def test_it_shares_the_networks_and_leaves_the_trained_one_alone(trained):
    shipped = load(resolve_model_folder(None))
    detector = load(trained)
    other = detector.with_shipped_model()
    assert other.ensemble is detector.ensemble
    assert other.model == shipped.model != detector.model
    assert other.model_hash == shipped.model_hash


def test_there_is_none_for_the_shipped_model_or_for_other_networks_or_words(trained):
    assert load(resolve_model_folder(None)).with_shipped_model() is None
    assert load(trained, networks=["detr"]).with_shipped_model() is None
    assert load(trained, find=["candle"]).with_shipped_model() is None
