"""Run files: what they keep, what they refuse, and opening one in the window."""

import json
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest

import epviewer as ep
from epviewer.photos.decoder import read_photo
from epviewer.workspace.pursue.run_files import load_run, unpack_run_file
from epviewer.workspace.session import ViewKind
from tests.support.gui_driver import wait_until
from tests.support.made_up_run import made_up_run, write_made_up_run
from tests.support.paths import ROOT


@pytest.fixture
def run_file(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_data_path", lambda _: tmp_path / "data")
    return write_made_up_run(tmp_path / "dinner.epvrun")


def rewrite(path, header=(), **members):
    """Change fields of the header, or members by the stems of their names. None removes one."""
    with zipfile.ZipFile(path) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    contents["run.json"] = json.dumps(json.loads(contents["run.json"]) | dict(header))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            content = members.get(Path(name).stem, content)
            if content is not None:
                archive.writestr(name, content)


def test_a_run_file_keeps_the_photo_and_the_steps(run_file):
    original = made_up_run()
    rewrite(run_file)  # as another program would zip it
    loaded = load_run(run_file)
    assert np.array_equal(loaded.photo.pixels, original.photo.pixels)
    assert (loaded.photo.focal, loaded.photo_name) == (700, "dinner.jpg")
    assert loaded.run.setup == original.run.setup
    for step, expected in zip(loaded.run.steps, original.run.steps, strict=True):
        assert np.array_equal(step.belief.entropies, expected.belief.entropies)
        assert np.array_equal(step.detections.boxes, expected.detections.boxes)


def test_the_released_format_still_opens():
    run = ep.load_run(ROOT / "tests/api/format-1.epvrun")
    assert run.finish().asked.tolist() == [0, 13, 110]
    assert [found.category for found in run.steps[-1].detections] == ["plate", "utensil", "glass"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"header": {"version": 2}}, "format 2, and this epviewer reads up to 1; upgrade"),
        ({"header": {"format": "other"}}, "not a run file"),
        ({"run": None}, "not a run file"),
        ({"run": "[]"}, "not a run file"),
        ({"run": "{"}, "damaged"),
        ({"header": {"categories": 3}}, "damaged.*categories"),
        ({"header": {"categories": ["plate"]}}, "damaged"),
        ({"header": {"settings": {}}}, "damaged"),
        ({"header": {"width": 99}}, "not of the size"),
        ({"header": {"focal": float("nan")}}, "its focal length is nan"),
        ({"steps": None}, "it has no steps.npz"),
        ({"steps": b"\x80\x04N."}, "damaged"),  # a pickle
        ({"photo": b"text"}, "its photo cannot be read"),
    ],
)
def test_a_foreign_or_damaged_file_is_one_line(run_file, changes, message):
    rewrite(run_file, **changes)
    with pytest.raises(ep.UserError, match=message) as raised:
        ep.load_run(run_file)
    assert str(raised.value).startswith(f"{run_file}: ")
    assert "\n" not in str(raised.value)


def test_no_cut_and_no_changed_byte_gives_another_run(run_file, rng):
    content = run_file.read_bytes()
    expected = list(ep.load_run(run_file))
    positions = [*rng.integers(0, len(content), 20), *range(len(content) - 200, len(content), 5)]
    for position in positions:
        run_file.write_bytes(content[:position])
        with pytest.raises(ep.UserError):
            ep.load_run(run_file)
        changed = bytearray(content)
        changed[position] ^= 0x55
        run_file.write_bytes(changed)
        try:
            steps = list(ep.load_run(run_file))
        except ep.UserError:
            continue
        assert steps == expected  # the byte was of no account, such as a date's


def test_saving_replaces_only_an_earlier_run_unless_it_is_forced(run_file, tmp_path):
    run = ep.load_run(run_file)
    run.save(tmp_path / "copy.epvrun")
    run.save(tmp_path / "copy.epvrun")
    (tmp_path / "mine.epvrun").write_text("mine")
    with pytest.raises(ep.UserError, match="force=True"):
        run.save(tmp_path / "mine.epvrun")
    run.save(tmp_path / "mine.epvrun", force=True)
    assert len(ep.load_run(tmp_path / "mine.epvrun").steps) == 3
    with pytest.raises(ValueError, match=r"must end in \.epvrun"):
        run.save(tmp_path / "run.json")


def test_a_photos_name_cannot_lead_out_of_the_folder(run_file, tmp_path):
    rewrite(run_file, header={"photo": "../..\\..\\dinner.jpg"})
    photo = unpack_run_file(run_file)
    assert photo.parent.parent == tmp_path / "data/runs"
    assert read_photo(photo).focal == pytest.approx(700, rel=1e-3)
    assert unpack_run_file(run_file) == photo


def test_the_window_shows_a_run_file_with_no_network(run_file, new_user):
    user = new_user(run_file)
    wait_until(lambda: user.session.playback.steps)
    assert user.session.view is ViewKind.PURSUE
    assert user.session.inspector.snapshot.step.question_count == 3
    run_file.write_bytes(b"PK\x03\x04")
    user.window.open([run_file])
    assert "damaged or cut short" in user.banner
    assert len(user.session.playback.steps) == 3


@pytest.mark.slow
def test_show_opens_a_policys_run_of_an_array(
    run_file, fake_detector, blank, new_user, monkeypatch
):
    commands = []
    monkeypatch.setattr(subprocess, "Popen", lambda command, **_: commands.append(command))
    fake_detector.pursue(blank, policy=lambda step: 13 + step.number, questions=2).show()
    assert commands[0][-3:-1] == ["epviewer", "open"]
    session = new_user(Path(commands[0][-1])).session
    wait_until(lambda: session.playback.steps)
    assert session.playback.current_run.title == "Policy lambda"
    assert "policy lambda chose" in session.inspector.snapshot.question.reason_text
