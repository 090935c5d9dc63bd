"""A project opens with the model and the networks that were last chosen for it."""

import shutil

import pytest

from epviewer.pursuit.model_folder import resolve_model_folder
from epviewer.pursuit.settings import Recipe
from epviewer.records.network_choice import NO_OPTIONS, DetectorOptions
from tests.support.gui_driver import FakeModels, photo_folder

OPTIONS = DetectorOptions.parse(["detr", "own:find"], "candle")


@pytest.fixture
def own_model(user, tmp_path, monkeypatch):
    """The folder of a model that was chosen with `OPTIONS`, in a window that is closed by now."""
    monkeypatch.chdir(tmp_path)
    model = shutil.copytree(resolve_model_folder(None), tmp_path / "my-model")
    user.session.model_manager.use_model(model, Recipe.DEFAULT)
    user.session.choose_networks(OPTIONS)
    user.window.close()
    return model


def choice_of(user):
    return user.session.model_manager.active_folder(Recipe.DEFAULT), user.session.networks.options


def test_the_choice_comes_back_with_a_note_and_for_that_project_only(
    own_model, new_user, folder, tmp_path
):
    user = new_user(folder)
    assert choice_of(user) == (own_model, OPTIONS)
    assert (
        "my-model, with detr and own:find, finding candle" in user.window.note_strip.message.text()
    )
    user.window.open([photo_folder(tmp_path / "others")])
    assert choice_of(user) == (None, NO_OPTIONS)
    assert user.session.networks.unread_notes == []


def test_a_copy_of_the_project_brings_no_choice(own_model, new_user, folder, tmp_path):
    assert choice_of(new_user(shutil.copytree(folder, tmp_path / "copy"))) == (None, NO_OPTIONS)


def test_what_the_launch_names_comes_first(own_model, new_user, folder):
    models = FakeModels()
    models.networks.choose(DetectorOptions(find=("vase",)))
    assert choice_of(new_user(folder, models=models)) == (None, DetectorOptions(find=("vase",)))


def test_a_model_that_is_gone_is_named(own_model, new_user, folder):
    shutil.rmtree(own_model)
    user = new_user(folder)
    assert choice_of(user) == (None, NO_OPTIONS)
    assert "my-model" in user.window.note_strip.message.text()


def test_a_function_is_not_taken_from_another_working_folder(
    own_model, new_user, folder, monkeypatch
):
    monkeypatch.chdir(folder)
    user = new_user(folder)
    assert choice_of(user) == (None, NO_OPTIONS)
    assert "for own:find, start epviewer in" in user.window.note_strip.message.text()
