"""Refitting stages: what follows from it, what is kept, and what a model may replace."""

import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from PySide6.QtWidgets import QMessageBox

from epviewer.inference.mrf.learning import FieldLearningSchedule
from epviewer.outputs.guard import REPLACED_FOLDER
from epviewer.priors.editing import CategoryEntry, apply_category_edits, category_entries
from epviewer.pursuit.default.model import DefaultModel
from epviewer.pursuit.dissertation.model import read_dissertation_model, read_manifest
from epviewer.pursuit.model_folder import (
    CARD_FILE,
    HEADS_FILE,
    MANIFEST_FILE,
    PROVENANCE_FILE,
    hash_model,
    resolve_model_folder,
)
from epviewer.pursuit.model_priors import read_model_priors
from epviewer.pursuit.recipe_spec import Recipe, TrainingStage
from epviewer.records.ground_truth import to_ground_truth
from epviewer.records.labels import LabelledPhoto
from epviewer.training.default import inherited_fits
from epviewer.training.default import trainer as default_trainer
from epviewer.training.dependencies import add_dependent_stages
from epviewer.training.dissertation import trainer as dissertation_trainer
from epviewer.training.provenance import read_training_photos
from epviewer.util.errors import UserError
from epviewer.util.files import file_sha256, read_json_record, resource_path, write_json_record
from tests.support import default_fixtures
from tests.support.gui_driver import FakeModels, wait_until
from tests.support.table_datasets import NAMES, edit_json, write_tables

GRAPH = "--stage", "graph"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def backed_up(folder):
    return {path.name: content for path, content in contents(folder / REPLACED_FOLDER).items()}


@pytest.fixture
def labels(tmp_path):
    return write_tables(tmp_path / "photos/labels.json", [""] * 4)


@pytest.fixture
def learned(epviewer, labels, tmp_path):
    """A model folder with a learned graph."""
    assert epviewer("train", labels, "--out", tmp_path / "m", *GRAPH)[0] == 0
    return tmp_path / "m"


@pytest.fixture
def fake_networks(monkeypatch, sighting_model):
    plates = default_fixtures.place_settings(sighting_model.priors)[:3]
    ensemble = SimpleNamespace(
        identity="stand-in",
        make_patch_detector=lambda _: default_fixtures.fake_patch_detector(plates),
    )
    monkeypatch.setattr(default_trainer, "DetectorEnsemble", lambda *_: ensemble)


@pytest.mark.parametrize(
    ("recipe", "asked", "expected"),
    [
        (Recipe.DEFAULT, "graph", "graph"),
        (Recipe.DEFAULT, "calibration", "data-models calibration"),
        (Recipe.DEFAULT, "data-models", "data-models"),
        (Recipe.DISSERTATION, "graph", "graph fields"),
        (Recipe.DISSERTATION, "heads", "heads data-models calibration"),
        (Recipe.DISSERTATION, "calibration", "calibration"),
    ],
)
def test_a_stage_brings_those_that_depend_on_it(recipe, asked, expected):
    stages, notes = add_dependent_stages(recipe, [TrainingStage(asked)])
    assert stages == expected.split()
    assert len(notes) == len(stages) - 1


@pytest.mark.usefixtures("fake_networks")
@pytest.mark.slow
def test_a_new_calibration_refits_the_data_models_of_what_is_labelled(
    epviewer, tmp_path, sighting_model, monkeypatch
):
    monkeypatch.setattr(inherited_fits, "MIN_OBJECTS_TO_FIT", 1)
    file = write_tables(tmp_path / "labels.json", ["", ""], names=("plate",))
    code, messages = epviewer("train", file, "--out", tmp_path / "m", "--stage", "calibration")
    assert code == 0
    assert any("data-models stage is fitted again too" in line for line in messages)
    model = read_json_record(tmp_path / "m" / MANIFEST_FILE, DefaultModel)
    assert model.category_models[0] != sighting_model.category_models[0]
    assert model.category_models[1:] == sighting_model.category_models[1:]
    assert (
        "`data-models` and `calibration` fitted again" in (tmp_path / "m" / CARD_FILE).read_text()
    )
    fitted_on = set(map(file_sha256, tmp_path.glob("*.png")))
    inherited = set(read_training_photos(resolve_model_folder(None)).hashes)
    assert set(read_training_photos(tmp_path / "m").hashes) == fitted_on | inherited


def test_a_category_of_the_user_s_own_keeps_its_fit_when_the_photos_have_none(sighting_model):
    plate, bottle, glass, utensil = category_entries(sighting_model.priors)
    jug = CategoryEntry(replace(bottle.category, name="jug", synonyms=()), ())
    priors = apply_category_edits(sighting_model.priors, [plate, jug, glass, utensil])
    base = replace(sighting_model, priors=priors)
    bare = to_ground_truth(LabelledPhoto(Path(), default_fixtures.FRAME, ()), priors.categories, ())
    inherited = inherited_fits.choose_inherited_fits(priors, [bare], base, base.networks)
    assert inherited.fully_inherited_model(priors) == replace(base, format=2)


@pytest.mark.parametrize("stages", [GRAPH, (*GRAPH, "--stage", "calibration"), ()])
@pytest.mark.slow
def test_with_nothing_to_learn_a_model_stays_as_it_was(epviewer, learned, tmp_path, stages):
    before = contents(learned)
    file = write_tables(tmp_path / "b/labels.json", ["", ""], ("glass",), 1, with_corners=False)
    code, messages = epviewer("train", file, "--out", learned, *stages)
    assert code == 0
    assert messages[-1].endswith("this model stays as it was")
    assert contents(learned) == before


@pytest.mark.slow
def test_with_nothing_to_learn_a_copy_has_the_learned_graph(epviewer, learned, tmp_path):
    file = write_tables(tmp_path / "b/labels.json", [""], ("glass",), 1, with_corners=False)
    assert epviewer("train", file, "--out", tmp_path / "copy", *GRAPH, "--model", learned)[0] == 0
    assert hash_model(tmp_path / "copy") == hash_model(learned)
    assert read_training_photos(tmp_path / "copy") == read_training_photos(learned)


@pytest.mark.parametrize(
    ("lacking", "unchanged"), [("utensil", ["utensil"]), ("bottle", ["bottle", "glass"])]
)
@pytest.mark.slow
def test_the_graph_keeps_what_it_knew_of_a_category_that_a_file_lacks_and_its_children(
    epviewer, learned, tmp_path, lacking, unchanged
):
    old = read_model_priors(learned).graph
    old_photos = read_training_photos(learned).hashes
    names = [name for name in NAMES if name != lacking]
    file = write_tables(tmp_path / "b/labels.json", [""] * 3, names, seed=1)
    code, messages = epviewer("train", file, "--out", learned, *GRAPH)
    assert code == 0
    assert any(line.endswith(f"stays as it was for {' and '.join(unchanged)}") for line in messages)
    new = read_model_priors(learned).graph
    assert [name for name in NAMES if new.roots[name] == old.roots[name]] == unchanged
    for link in new.links:
        assert (link in old.links) == (link.child in unchanged)
    assert set(old_photos) < set(read_training_photos(learned).hashes)


@pytest.mark.slow
def test_tables_with_no_known_edges_keep_the_learned_rates(epviewer, learned, tmp_path):
    old = read_model_priors(learned).graph
    file = write_tables(tmp_path / "b/labels.json", [""] * 3, seed=1)

    def hide_edges(coco):
        for image in coco["images"]:
            image["epviewer"]["plane"]["is_table"] = False

    edit_json(file, hide_edges)
    assert epviewer("train", file, "--out", learned, *GRAPH)[0] == 0
    new = read_model_priors(learned).graph
    assert [root.rate for root in new.roots.values()] == [root.rate for root in old.roots.values()]
    assert new.links != old.links


@pytest.mark.parametrize("stage", ["heads", "data-models"])
def test_a_stage_that_would_forget_a_category_is_kept(epviewer, tmp_path, stage):
    file = write_tables(tmp_path / "labels.json", [""] * 3, ("plate", "glass", "utensil"))
    options = "--recipe", "dissertation", "--stage", stage
    code, messages = epviewer("train", file, "--out", tmp_path / "m", *options)
    assert code == 0
    assert f"the {stage} stage has no bottle" in messages[0]
    shipped = resolve_model_folder(None, Recipe.DISSERTATION)
    assert read_manifest(tmp_path / "m") == read_manifest(shipped)
    assert (tmp_path / "m" / HEADS_FILE).read_bytes() == (shipped / HEADS_FILE).read_bytes()


@pytest.mark.slow
def test_new_heads_are_only_for_the_categories_that_are_labelled(epviewer, tmp_path, monkeypatch):
    def stop(trainer, work_folder):
        raise UserError(f"fitting {trainer.priors.category_names}")

    monkeypatch.setattr(dissertation_trainer, "Trunk", lambda *_: None)
    monkeypatch.setattr(dissertation_trainer.DissertationTrainer, "run", stop)
    file = write_tables(tmp_path / "labels.json", [""] * 3, ("glass", "utensil"))
    _, messages = epviewer("train", file, "--out", tmp_path / "m", "--recipe", "dissertation")
    assert "made without plate and bottle" in messages[0]
    assert any("will probably do worse than the shipped ones" in line for line in messages)
    assert messages[-1].endswith("fitting ['glass', 'utensil']")


@pytest.mark.slow
def test_other_sizes_bring_new_fields(epviewer, tmp_path, priors, monkeypatch):
    monkeypatch.setattr(dissertation_trainer, "TABLE_SIDES", (0.9,))
    monkeypatch.setattr(
        dissertation_trainer, "THOROUGH_SCHEDULE", FieldLearningSchedule(100, 400, 100)
    )
    plate, *others = priors.categories
    small = replace(plate, length=0.15, width=0.15)
    write_json_record(tmp_path / "priors.json", replace(priors, categories=(small, *others)))
    file = write_tables(tmp_path / "labels.json", [""], ("glass",), with_corners=False)
    options = "--recipe", "dissertation", "--priors", tmp_path / "priors.json"
    code, messages = epviewer("train", file, "--out", tmp_path / "m", *GRAPH, *options)
    assert code == 0
    assert any("fields stage is fitted again" in line for line in messages)
    assert len(read_dissertation_model(tmp_path / "m").fields) == 1


@pytest.mark.parametrize("name", [MANIFEST_FILE, CARD_FILE, PROVENANCE_FILE])
@pytest.mark.slow
def test_a_stranger_s_file_needs_force_and_is_then_put_aside(epviewer, labels, tmp_path, name):
    out = tmp_path / "theirs"
    out.mkdir()
    (out / name).write_text("theirs")
    code, (line,) = epviewer("train", labels, "--out", out, *GRAPH)
    assert code == 1
    assert f"{name}: there is a file of that name already" in line
    assert contents(out) == {out / name: b"theirs"}
    code, messages = epviewer("train", labels, "--out", out, *GRAPH, "--force")
    assert code == 0
    assert REPLACED_FOLDER in messages[-2]
    assert backed_up(out) == {name: b"theirs"}


@pytest.mark.parametrize(
    ("command", "name"), [("train", MANIFEST_FILE), ("evaluate", "results.json")]
)
def test_the_input_is_never_replaced(epviewer, labels, command, name):
    labels = labels.rename(labels.with_name(name))
    before = contents(labels.parent)
    code, (line,) = epviewer(command, labels, "--out", labels.parent, "--force")
    assert code == 1
    assert "one of the inputs" in line
    assert contents(labels.parent) == before


@pytest.mark.slow
def test_our_own_model_is_refitted_in_place_until_someone_edits_it(epviewer, labels, learned):
    assert epviewer("train", labels, "--out", learned, *GRAPH, "--seed", 1)[0] == 0
    assert not (learned / REPLACED_FOLDER).exists()
    edit_json(learned / MANIFEST_FILE, lambda model: model["priors"]["look_alikes"].append("vase"))
    code, (line,) = epviewer("train", labels, "--out", learned, *GRAPH)
    assert code == 1
    assert "model.json: it has changed" in line


@pytest.mark.slow
def test_a_model_from_before_the_records_is_refitted_in_place_and_kept(epviewer, labels, tmp_path):
    out = shutil.copytree(
        resolve_model_folder(None), tmp_path / "m", ignore=shutil.ignore_patterns(PROVENANCE_FILE)
    )
    before = {path.name: content for path, content in contents(out).items()}
    assert epviewer("train", labels, "--out", out)[0] == 1
    assert epviewer("train", labels, "--out", out, *GRAPH)[0] == 0
    assert read_model_priors(out).initial_graph
    assert backed_up(out) == before


@pytest.mark.slow
def test_the_model_view_asks_before_it_replaces_a_stranger_s_files(
    epviewer, new_user, labels, monkeypatch
):
    folder = labels.parent
    assert epviewer("import", folder, labels)[0] == 0
    user = new_user(folder, models=FakeModels())
    user.keys("Ctrl+5")
    model_manager = user.session.model_manager
    setup = user.session.playback.setup
    priors = model_manager.priors(setup.recipe)
    out = model_manager.output_folder(setup.recipe)
    out.mkdir()
    (out / CARD_FILE).write_text("theirs")
    theirs = resource_path("priors.json").read_bytes()
    (folder / "labels.priors.json").write_bytes(theirs)

    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Cancel)
    user.command("Train")
    assert "card.md: there is a file of that name already" in user.banner
    assert contents(out) == {out / CARD_FILE: b"theirs"}
    with pytest.raises(UserError, match="stays as it is"):
        model_manager.set_priors(priors, setup)

    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Yes)
    for _ in range(2):
        model_manager.set_priors(priors, setup)
    assert len(contents(folder / REPLACED_FOLDER)) == 1
    assert backed_up(folder) == {"labels.priors.json": theirs}
    user.command("Train")
    wait_until(lambda: not (model_manager.training_jobs.pending or model_manager.jobs.pending))
    assert backed_up(out) == {CARD_FILE: b"theirs"}
    assert model_manager.active_folder(setup.recipe) == out
