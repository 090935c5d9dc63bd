"""A saved run's settings keep their stored keys, whatever the code's fields are called."""

import json
from types import SimpleNamespace

from epviewer.records.project import SavedRun
from epviewer.workspace.pursue import stored_runs

STORED_SETTINGS = {
    "method": "ep",
    "questions": 6,
    "seed": 3,
    "rule": "entropy",
    "prior": "even",
    "device": "cpu",
    "branch": "Branch 1: you asked at step 2",
    "synonyms": [["dish"]],
    "known": {
        "top": {"length": 1.6, "width": 0.9, "round": False},
        "camera": {
            "position": [0.5, -1.3, 0.9],
            "yaw": 1.95,
            "pitch": 0.6,
            "roll": 0.02,
            "focal": 620.0,
            "principal": [320.0, 240.0],
        },
        "metric": True,
    },
    "oracle": [[[0.1, 0.2, 0.3, 0.4]], [0], []],
}


def test_settings_that_an_earlier_version_saved_are_written_back_as_they_were(monkeypatch):
    first_step = SimpleNamespace(answers=SimpleNamespace(sightings=object()))
    monkeypatch.setattr(stored_runs, "decode_steps", lambda _: [first_step])
    monkeypatch.setattr(stored_runs, "identify_steps", list)
    record = SavedRun(
        id="1",
        photo="a.jpg",
        created="2026-01-01T00:00:00+00:00",
        model="abc",
        settings=STORED_SETTINGS,
        categories=("plate",),
        steps=b"",
    )
    run = stored_runs.restore_run(record)
    assert run.known_table.camera.position == (0.5, -1.3, 0.9)
    assert json.dumps(stored_runs.encode_run_settings(run)) == json.dumps(STORED_SETTINGS)
