"""Training in the window leaves something to score the model on."""

import shutil
from dataclasses import replace

import pytest
from PIL import Image
from PySide6.QtWidgets import QMessageBox

from epviewer.formats.labels.coco.coco_writer import write_coco
from epviewer.priors.graph import sample_scene
from epviewer.pursuit.model_folder import resolve_model_folder
from epviewer.pursuit.recipe_spec import TrainingStage
from epviewer.pursuit.settings import Recipe
from epviewer.records.labels import Label
from epviewer.services.datasets import read_dataset
from epviewer.services.scoring_inputs import select_photos_to_score
from epviewer.training.provenance import TrainingPhotos, read_provenance, write_provenance
from epviewer.training.request import TrainRequest
from epviewer.training.starting_point import avoid_held_out_photos
from epviewer.util.errors import UserError
from epviewer.util.progress import ignore_progress
from tests.support.gui_driver import wait_until
from tests.support.laid_photos import TOP, photo_of

Button = QMessageBox.StandardButton


@pytest.fixture
def user(new_user, tmp_path, priors, epviewer, rng):
    """In the Model view of five done photos, none of which has a split."""
    photos = []
    for number in range(5):
        path = tmp_path / f"{number}.png"
        Image.fromarray(rng.integers(256, size=(6, 8, 3), dtype="u1")).resize((640, 480)).save(path)
        photo = photo_of(path, sample_scene(priors.graph, priors.categories, TOP, rng), priors)
        photos.append(replace(photo, attributes={"file_name": path.name}))
    labels = [Label(name) for name in priors.category_names]
    write_coco(tmp_path / "labels.json", labels, photos, {})
    assert epviewer("import", tmp_path, tmp_path / "labels.json")[0] == 0
    user = new_user(tmp_path)
    user.keys("Ctrl+5")
    return user


def train(user, monkeypatch, answer):
    monkeypatch.setattr(QMessageBox, "question", lambda *_: answer)
    user.command("Train")
    manager = user.session.model_manager
    wait_until(lambda: not (manager.training_jobs.pending or manager.jobs.pending))
    assert user.banner == ""
    return manager.active_folder(Recipe.DEFAULT)


def scored_photos(user, model):
    dataset = read_dataset(user.editor.project.path, None, ignore_progress)
    return select_photos_to_score(dataset, model, None).photos


@pytest.mark.slow
def test_photos_held_out_after_a_first_training_can_be_scored_after_the_next(user, monkeypatch):
    panel = user.window.model_view.panel
    assert train(user, monkeypatch, Button.Cancel) is None
    report = user.session.model_manager.model_report
    model = train(user, monkeypatch, Button.No)
    assert panel.photos_label.text() == "5 done photos, none held out"
    assert user.session.model_manager.model_report is report  # the labels are the same
    with pytest.raises(UserError, match="nothing to score"):
        scored_photos(user, model)

    # As if there had been enough objects to fit more than the graph.
    provenance = read_provenance(model)
    write_provenance(model, dict.fromkeys(provenance, provenance[TrainingStage.GRAPH]))
    assert train(user, monkeypatch, Button.Yes) == model
    assert panel.photos_label.text() == "5 done photos, 1 held out"
    assert [photo.split for photo in scored_photos(user, model)] == ["val"]
    assert "nothing of it is kept" in panel.notes.toPlainText()
    assert len(user.session.model_manager.model_report.tables) == len(report.tables) - 1


@pytest.mark.parametrize(
    ("held_out", "stages", "starts_afresh", "said"),
    [
        ("other", Recipe.DEFAULT.spec.stages, False, []),
        ("seen", Recipe.DEFAULT.spec.stages, True, ["nothing of it is kept"]),
        ("seen", [TrainingStage.GRAPH], False, ["fit every stage"]),
    ],
)
def test_a_base_is_given_up_only_if_it_saw_held_out_photos_and_all_is_fitted(
    tmp_path, held_out, stages, starts_afresh, said
):
    shipped = resolve_model_folder(None)
    base = shutil.copytree(shipped, tmp_path / "base")
    write_provenance(base, {TrainingStage.CALIBRATION: TrainingPhotos(("seen",))})
    request = TrainRequest(tmp_path, base, only_stages=frozenset(stages), base_model=base)
    messages = []
    request = avoid_held_out_photos(request, frozenset([held_out]), messages.append)
    assert request.base_model == (shipped if starts_afresh else base)
    assert all(message.endswith(end) for message, end in zip(messages, said, strict=True))
