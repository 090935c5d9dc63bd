"""From a project's labels to a model of its own, on the command line and in the Model view."""

import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from epviewer.formats.labels.coco.coco_writer import write_coco
from epviewer.inference.mrf.learning import FieldLearningSchedule
from epviewer.outputs.guard import OutputGuard
from epviewer.priors.editing import CategoryEntry, apply_category_edits, category_entries
from epviewer.priors.graph import sample_scene
from epviewer.pursuit import model_folder as model_files
from epviewer.pursuit.default.model import DefaultModel
from epviewer.pursuit.dissertation.model import read_dissertation_model
from epviewer.pursuit.model_priors import read_model_priors
from epviewer.pursuit.recipe_spec import TrainingStage
from epviewer.pursuit.settings import PriorKind, PursuitSettings, Recipe
from epviewer.records.labels import (
    Label,
    LabelledPhoto,
    box_shape,
)
from epviewer.training import publishing
from epviewer.training.default import inherited_fits, trainer
from epviewer.training.dissertation import trainer as dissertation_stages
from epviewer.ui.model import priors_dialog, view
from epviewer.util.errors import UserError
from epviewer.util.files import read_json_record, resource_path, write_json_record
from epviewer.workspace.background.model_loader import ModelLoader
from tests.support import default_fixtures, dissertation_fixtures
from tests.support.gui_driver import FakeModels, choose_item, pixels_of, wait_until
from tests.support.laid_photos import FRAME, TOP, photo_of


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"counts": [0, 0]}, "counts"),
        ({"bearings": []}, "bearing"),
    ],
)
def test_priors_that_cannot_work_are_refused_before_anything_is_written(
    epviewer, project, tmp_path, change, message
):
    content = json.loads(resource_path("priors.json").read_bytes())
    content["graph"]["links"][0] |= change
    (project / "labels.priors.json").write_text(json.dumps(content))
    options = "--stage", "graph", "--recipe", "dissertation"
    code, (line,) = epviewer("train", project, "--out", tmp_path / "m", *options)
    assert (code, message in line, (tmp_path / "m").exists()) == (1, True, False)


@pytest.fixture
def project(tmp_path, priors, epviewer, rng):
    """Twelve tables with no bottle and many plates. One is unfinished, and one for testing."""
    roots = {"plate": replace(priors.graph.roots["plate"], rate=5)}
    graph = replace(priors.graph, roots=roots)
    photos = []
    (folder := tmp_path / "own").mkdir()
    for number in range(12):
        Image.new("RGB", (640, 480), (number, 60, 90)).save(path := folder / f"{number}.png")
        fields = {10: {"unlabelled": ("glass",), "done": False}, 11: {"split": "test"}}.get(
            number, {}
        )
        photo = photo_of(path, sample_scene(graph, priors.categories, TOP, rng), priors, **fields)
        photos.append(replace(photo, attributes={"file_name": path.name}))
    write_coco(folder / "labels.json", [Label(name) for name in priors.category_names], photos, {})
    assert epviewer("import", folder, folder / "labels.json")[0] == 0
    return folder


@pytest.mark.slow
def test_the_graph_alone_is_learned_from_a_project_and_the_rest_is_kept(
    epviewer, project, tmp_path, sighting_model, monkeypatch
):
    out = tmp_path / "m"
    code, messages = epviewer("train", project, "--out", out, "--stage", "graph")
    said = "\n".join(messages)
    assert code == 0
    for message in (
        "1 photo left out, for validation",
        "leaves out 10.png, where its labels are not",
        "bottle on its own (0)",
    ):
        assert message in said
    learned = read_json_record(out / model_files.MANIFEST_FILE, DefaultModel)
    assert replace(learned, priors=sighting_model.priors) == replace(sighting_model, format=2)
    assert learned.priors.graph.roots["plate"].rate > 3
    assert 0 < learned.priors.graph.roots["bottle"].rate < 0.25
    card = (out / model_files.CARD_FILE).read_text()
    assert (
        "learned from 10 photos, 10 of them with marked corners" in card.partition("## Refitted")[2]
    )

    assert epviewer("train", project, "--out", out, "--stage", "graph")[0] == 0
    assert read_model_priors(out) == learned.priors  # the photos are not counted twice

    code, (line,) = epviewer("train", project, "--out", out, "--stage", "heads")
    assert (code, "has no stage heads" in line) == (1, True)
    other = tmp_path / "d"
    monkeypatch.setattr(dissertation_stages, "TABLE_SIDES", (0.9,))
    monkeypatch.setattr(
        dissertation_stages, "THOROUGH_SCHEDULE", FieldLearningSchedule(100, 400, 100)
    )
    code, messages = epviewer(
        "train", project, "--out", other, "--stage", "graph", "--recipe", "dissertation"
    )
    assert "the fields stage is fitted again too" in "\n".join(messages)
    shipped = model_files.resolve_model_folder(None, Recipe.DISSERTATION)
    assert (other / model_files.HEADS_FILE).read_bytes() == (
        shipped / model_files.HEADS_FILE
    ).read_bytes()
    assert read_model_priors(other).graph == learned.priors.graph
    new, old = map(read_dissertation_model, (other, shipped))
    assert [field.layout.side for field in new.fields] == [pytest.approx(0.9)]
    assert new.data_models == old.data_models


@pytest.mark.slow
def test_a_few_photos_keep_the_shipped_fit_and_need_no_network(
    epviewer, project, tmp_path, sighting_model, monkeypatch
):
    monkeypatch.delattr(trainer, "DetectorEnsemble")
    code, messages = epviewer("train", project, "--out", tmp_path / "m")
    (line,) = [line for line in messages if "the shipped fit is kept" in line]
    assert (code, "bottle (0)" in line, "will miss" in "".join(messages)) == (0, True, False)
    learned = read_json_record(tmp_path / "m" / model_files.MANIFEST_FILE, DefaultModel)
    assert replace(learned, priors=sighting_model.priors) == replace(sighting_model, format=2)
    assert learned.priors.graph != sighting_model.priors.graph
    assert line.rpartition(": ")[2] in (tmp_path / "m" / model_files.CARD_FILE).read_text()


@pytest.mark.slow
def test_only_plentiful_and_new_categories_are_fitted_and_only_a_new_one_warns(
    epviewer, tmp_path, sighting_model, fake_objects, monkeypatch
):
    plate, bottle, glass, utensil = category_entries(sighting_model.priors)
    jug = CategoryEntry(replace(bottle.category, name="jug", synonyms=()), ())
    priors = apply_category_edits(sighting_model.priors, [plate, jug, utensil, glass])
    write_json_record(tmp_path / "priors.json", priors)
    shapes = tuple(box_shape("plate", FRAME.to_pixels(row[1:5])) for row in fake_objects[:3])
    photos = [LabelledPhoto(tmp_path / f"{number}.png", FRAME, shapes, ()) for number in range(2)]
    for photo in photos:
        Image.new("RGB", (640, 480)).save(photo.path)
    photos = [replace(photo, attributes={"file_name": photo.path.name}) for photo in photos]
    write_coco(
        tmp_path / "labels.json", [Label(name) for name in priors.category_names], photos, {}
    )
    ensemble = SimpleNamespace(
        identity="stand-in",
        make_patch_detector=lambda _: default_fixtures.fake_patch_detector(fake_objects[:3]),
    )
    monkeypatch.setattr(trainer, "DetectorEnsemble", lambda *_: ensemble)
    monkeypatch.setattr(inherited_fits, "MIN_OBJECTS_TO_FIT", 6)

    options = "--out", tmp_path / "m", "--priors", tmp_path / "priors.json"
    code, messages = epviewer("train", tmp_path / "labels.json", *options)
    assert code == 0
    assert messages[0].endswith("shipped fit is kept for utensil (0), glass (0) and table (0)")
    assert ["no jug" in line for line in messages if "will miss" in line] == [True]
    learned = read_json_record(tmp_path / "m" / model_files.MANIFEST_FILE, DefaultModel)
    for part in ("calibrations", "category_models", "score_weights"):
        new = getattr(learned, part)
        old = getattr(sighting_model, part)
        assert new[2:] == (old[3], old[2], *old[4:])
        assert not {*new[:2]} & {*old}
    assert "kept for utensil (0)" in (tmp_path / "m" / model_files.CARD_FILE).read_text()


def test_a_model_is_whole_wherever_its_replacement_is_cut_short(project, tmp_path, monkeypatch):
    shipped = model_files.resolve_model_folder(None, Recipe.DISSERTATION)
    copy = shutil.copyfile

    def content(folder):
        return {
            p.name: p.read_bytes()
            for p in model_files.resolve_model_folder(folder).iterdir()
            if p.is_file() and not p.name.startswith(".")
        }

    out = shutil.copytree(shipped, tmp_path / "m")
    work = tmp_path / "m/unfinished/stages-1"
    old = content(out)
    results = []
    new = {name: b"new" + data[:9] for name, data in old.items()} | {
        "model.json": old["model.json"] + b" "
    }
    guard = OutputGuard(publishing.OUTPUT_KIND)
    guard.register(*out.iterdir())
    for last in range(20):
        work.mkdir(parents=True, exist_ok=True)
        for name, data in new.items():
            (work / name).write_bytes(data)
        copies = iter(range(last))
        monkeypatch.setattr(
            shutil, "copyfile", lambda *both, left=copies: (next(left), copy(*both))
        )
        try:
            publishing.publish_model(work, out, Recipe.DISSERTATION, guard)
        except (StopIteration, RuntimeError):
            results.append(content(out))
        else:
            break
    assert all(result in (old, new) for result in results)
    assert (old in results, new in results, content(out) == new) == (True, True, True)
    assert not (out / "unfinished").exists()


def test_an_edit_keeps_what_is_known_and_a_mistake_is_named(priors):
    plate, bottle, glass, utensil = category_entries(priors)
    beaker = replace(glass, category=replace(glass.category, name="beaker"))
    bowl = CategoryEntry(replace(plate.category, name="bowl", synonyms=()), ("fork",))
    graph = apply_category_edits(priors, [plate, beaker, utensil, bowl]).graph
    assert graph.roots["beaker"] == priors.graph.roots["glass"]
    assert graph.links[1] == replace(priors.graph.links[1], child="beaker")
    assert [(k.parent, k.child) for k in graph.links[2:]] == [
        ("utensil", "utensil"),
        ("bowl", "utensil"),
    ]
    for entries, message in (
        ([plate, bottle], "utensil, beside plate"),
        ([utensil, utensil], "two things"),
    ):
        with pytest.raises(UserError, match=message):
            apply_category_edits(priors, entries)


@pytest.mark.parametrize("recipe", Recipe)
@pytest.mark.slow
def test_the_whole_graph_serves_as_either_recipe_s_prior(
    recipe, model, sighting_model, fake_objects
):
    if recipe is Recipe.DEFAULT:
        source = default_fixtures.FakeDefaultDetector(sighting_model, fake_objects)
        true = fake_objects[:-1, 1:5]
    else:
        source = dissertation_fixtures.FakeDissertationDetector(model)
        true = dissertation_fixtures.true_objects(model.priors)[0]
    runs = [
        list(
            source.create_pursuit(
                source.sees(FRAME), FRAME, PursuitSettings(questions=questions, prior=prior)
            ).steps()
        )[-1]
        for questions in [4 if recipe is Recipe.DEFAULT else 60]
        for prior in (PriorKind.GAG, *{*recipe.spec.priors} - {PriorKind.GAG})
    ]
    found = FRAME.to_unit(runs[0].detections.above_threshold(0.4).boxes)
    apart = np.abs(true[:, None] - found).max(axis=-1).min(axis=1)
    assert (np.median(apart) < 0.05, abs(len(found) - len(true)) <= 2) == (True, True)
    assert not np.array_equal(*(run.belief.entropies for run in runs))


@pytest.mark.slow
def test_the_graph_believes_more_in_a_faint_fork_beside_a_plate(sighting_model):
    plate = default_fixtures.PLATE
    utensil = default_fixtures.UTENSIL
    setting = np.array([[plate, 0.38, 0], [utensil, 0.38, 0.16], [utensil, -0.05, -0.2]])
    fake_objects = default_fixtures.place_settings(sighting_model.priors, setting)
    fake_objects[1:3, 5] = 0.55
    gaps = []
    for prior in (PriorKind.EVEN, PriorKind.GAG):
        found = default_fixtures.pursue(
            sighting_model, fake_objects, PursuitSettings(questions=4, prior=prior)
        )[-1].detections
        beside, alone = found.scores[default_fixtures.matches(fake_objects[1:3], found)[0]]
        gaps.append(beside - alone)
    assert gaps[1] > gaps[0] + 0.03


def test_a_prior_of_the_other_recipe_is_wrong_usage(epviewer, folder, tmp_path):
    assert epviewer("detect", folder, "--out", tmp_path / "f.json", "--prior", "mrf")[0] == 2


@pytest.mark.slow
def test_the_model_view_shows_what_is_learned_and_trains_with_cancel(new_user, project, model):
    source = dissertation_fixtures.FakeDissertationDetector(model)
    user = new_user(project, models=FakeModels(source))
    model_manager = user.session.model_manager
    user.keys("Ctrl+5", "A")
    page = user.window.model_view
    pictures = set()
    for tab in range(len(view.TABS)):
        page.tabs.setCurrentIndex(tab)
        wait_until(lambda: not model_manager.jobs.pending)
        pictures.add((picture := pixels_of(page.diagram)).tobytes())
        assert (np.ptp(picture, axis=-1) > 60).mean() > 0.002  # something in a category's colour
    assert (len(pictures), user.banner) == (len(view.TABS), "")
    model_report = model_manager.model_report
    assert (
        len(model_report.tables),
        len(model_report.shown_tables),
        len(model_report.samples_after),
    ) == (10, 8, 8)
    assert max(links.max(initial=0) for links in model_report.link_probabilities.values()) > 0.8
    assert "bottle on its own" in page.panel.notes.toPlainText()
    for strip in model_manager.network_outputs.categories:
        assert strip.real.shape[1:] == strip.sampled.shape[1:] == (5,)

    choose_item(user.window.settings_bar.recipe, "Default recipe")
    assert page.tabs.currentIndex() == view.GRAPH_IN_USE
    assert not any(map(page.tabs.isTabVisible, view.NETWORK_TABS))
    for stage in (TrainingStage.DATA_MODELS, TrainingStage.CALIBRATION):
        page.panel.stage_checkboxes[stage].click()
    out = model_manager.output_folder(Recipe.DEFAULT)
    user.window.action_registry["Train"].trigger()
    user.window.action_registry["Cancel the training"].trigger()
    assert ("stopped" in user.status, out.exists()) == (True, False)
    user.command("Train")
    wait_until(lambda: not model_manager.training_jobs.pending)
    assert (
        user.banner,
        model_manager.active_folder(Recipe.DEFAULT),
        page.panel.active_model_label.text(),
    ) == (
        "",
        out,
        out.name,
    )
    assert read_model_priors(out).graph == model_report.graph_history[-1]
    user.command("Use the shipped model")
    assert model_manager.active_folder(Recipe.DEFAULT) is None


@pytest.mark.download
def test_a_fifth_category_goes_through_training_pursuit_and_the_window(
    new_user, shared, tmp_path, epviewer
):
    coco = json.loads((shared / "photos/train.json").read_bytes())
    bowl = next(category["id"] for category in coco["categories"] if category["name"] == "bowl")
    areas = {
        a["image_id"]: a["area"]
        for a in sorted(coco["annotations"], key=lambda a: a["area"])
        if a["category_id"] == bowl
    }
    images = [
        i
        for i in coco["images"]
        if i.get("coco_split") != "train2017" and 15e3 < areas.get(i["id"], 0) < 60e3
    ][:2]
    annotations = [a for a in coco["annotations"] if a["image_id"] in [i["id"] for i in images]]
    for image in images:
        shutil.copyfile(shared / "photos/train" / image["file_name"], tmp_path / image["file_name"])
    (tmp_path / "labels.json").write_text(
        json.dumps(coco | {"images": images, "annotations": annotations})
    )
    assert epviewer("import", tmp_path, tmp_path / "labels.json")[0] == 0

    user = new_user(tmp_path, models=ModelLoader(device="cpu"))
    user.keys("Ctrl+5")
    user.command("Edit the categories")
    dialog = user.window.findChild(priors_dialog.PriorsDialog)
    dialog.add_category()
    dialog.accept()
    assert dialog.message.text() == "Not saved: every category needs a name"
    for column, text in {
        priors_dialog.NAME: "bowl",
        priors_dialog.HEIGHT: "7",
        priors_dialog.CHILDREN: "spoon",
    }.items():
        dialog.table.item(4, column).setText(text)
    dialog.accept()
    user.command("Train")
    wait_until(lambda: not user.session.model_manager.training_jobs.pending, 600)
    assert user.banner == ""

    user.window.settings_bar.questions.setValue(2)
    user.window.settings_bar.boxes_only.click()
    user.keys("Ctrl+2")
    playback = user.session.playback
    wait_until(
        lambda: user.banner or (playback.current_run.is_finished and not playback.is_playing), 600
    )
    step = playback.steps[-1]
    assert (playback.current_run.category_names[4], step.belief.marginals.shape[1]) == ("bowl", 32)
    assert 4 in step.detections.above_threshold(0.3).categories
    assert pixels_of(user.window.pursue_view).any()
    user.keys("Ctrl+3")
    assert "bowl" in user.window.compare_view.panes[1].overlay.counts_text
