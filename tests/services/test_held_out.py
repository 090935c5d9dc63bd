"""What is trained on and what is scored: splits, copies, changed photos and missing labels."""

import json
import shutil

import pytest
from PIL import Image

from epviewer.pursuit.model_folder import PROVENANCE_FILE, hash_model, resolve_model_folder
from epviewer.pursuit.settings import Recipe
from epviewer.records.ground_truth import LabelMap
from epviewer.services.datasets import read_dataset
from epviewer.services.scoring_inputs import UNKNOWN_TRAINING_PHOTOS_NOTE, select_photos_to_score
from epviewer.training.provenance import read_training_photos
from epviewer.util.errors import UserError
from epviewer.util.files import file_sha256
from epviewer.util.progress import ignore_progress
from tests.support.table_datasets import edit_json, write_tables

SHIPPED = resolve_model_folder(None)


def photo_indices(selection):
    return [int(photo.path.stem.partition("-")[2]) for photo in selection.photos]


def dataset_of(source):
    return read_dataset(source, None, ignore_progress)


@pytest.fixture(params=["coco", "project"])
def as_source(request, epviewer):
    """Gives a COCO file as it is, or a project into which it was imported."""

    def source(file):
        if request.param == "coco":
            return file
        assert epviewer("import", file.parent, file)[0] == 0
        return file.parent

    return source


def test_no_held_out_photo_nor_a_copy_of_one_is_trained_on(as_source, tmp_path):
    splits = ["train2017", "", "val2017", "test-dev", "Testing", "holdout", "dev", "train"]
    file = write_tables(tmp_path / "labels.json", splits)
    shutil.copyfile(tmp_path / "0-2.png", tmp_path / "0-7.png")
    selection = dataset_of(as_source(file)).select_for_training()
    assert photo_indices(selection) == [0, 1]
    assert selection.notes == [
        "5 photos left out, for validation or testing",
        "1 photo left out, as identical to a held-out photo",
    ]


def test_a_file_that_is_named_as_held_out_is_not_trained_on(epviewer, tmp_path):
    file = write_tables(tmp_path / "instances_val2017.json", ["", ""])
    code, (line,) = epviewer("train", file, "--out", tmp_path / "m")
    assert code == 1
    assert "every labelled photo is held out" in line
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize(
    ("split", "expected"),
    [
        (None, [2, 3, 4]),
        ("all", [0, 1, 2, 3, 4, 5]),
        ("val", [2, 3]),
        ("validation", [2, 3]),
        ("VAL2017", [3]),
        ("holdout", [4]),
        ("train", [0]),
        ("kitchen", [5]),
    ],
)
def test_a_split_is_chosen_by_its_name_or_its_role(tmp_path, split, expected):
    splits = ["Training", "", "val", "val2017", "test-dev", "kitchen"]
    dataset = dataset_of(write_tables(tmp_path / "labels.json", splits))
    assert photo_indices(select_photos_to_score(dataset, SHIPPED, split)) == expected


def test_an_unknown_split_is_refused_with_those_that_there_are(epviewer, tmp_path):
    file = write_tables(tmp_path / "labels.json", ["train", "train", "val2017"])
    code, (line,) = epviewer("evaluate", file, "--out", tmp_path / "out", "--split", "test")
    assert code == 1
    assert "the splits are train (2) and val2017 (1)" in line
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_a_model_is_not_scored_on_its_photos_under_any_name(epviewer, tmp_path):
    model = tmp_path / "m"
    file = write_tables(tmp_path / "a/labels.json", ["", "", ""])
    assert epviewer("train", file, "--out", model, "--stage", "graph")[0] == 0
    code, (line,) = epviewer("evaluate", file, "--out", tmp_path / "out", "--model", model)
    assert code == 1
    assert "fitted on every photo" in line

    other = write_tables(tmp_path / "b/labels.json", ["val"] * 3, seed=1)
    shutil.copyfile(tmp_path / "a/0-0.png", tmp_path / "b/1-0.png")
    exported = {
        "hash": file_sha256(tmp_path / "a/0-1.png"),
        "copy_hash": file_sha256(tmp_path / "b/1-1.png"),
    }
    edit_json(other, lambda coco: coco["images"][1]["epviewer"].update(exported))
    assert epviewer("import", other.parent, other)[0] == 0
    for source in (other, other.parent):
        selection = select_photos_to_score(dataset_of(source), model, None)
        assert photo_indices(selection) == [2]
        assert selection.notes == ["2 photos left out, which the model was fitted on"]


@pytest.mark.slow
def test_a_refitted_stage_forgets_its_own_photos_and_the_others_keep_theirs(epviewer, tmp_path):
    for seed in (0, 1):
        file = write_tables(tmp_path / f"{seed}/labels.json", ["", "", "", "val"], seed=seed)
        assert epviewer("train", file, "--out", tmp_path / "m", "--stage", "graph")[0] == 0
        fitted_on = {file_sha256(file.parent / f"{seed}-{index}.png") for index in range(3)}
        inherited = set(read_training_photos(SHIPPED).hashes)
        assert set(read_training_photos(tmp_path / "m").hashes) == fitted_on | inherited


@pytest.mark.slow
def test_a_model_with_no_record_of_its_photos_says_so_and_is_the_same_model(epviewer, tmp_path):
    old = shutil.copytree(SHIPPED, tmp_path / "old", ignore=shutil.ignore_patterns(PROVENANCE_FILE))
    assert hash_model(old) == hash_model(SHIPPED)
    file = write_tables(tmp_path / "labels.json", ["", "", "val"])
    new = tmp_path / "new"
    assert epviewer("train", file, "--out", new, "--stage", "graph", "--model", old)[0] == 0
    for model, expected in ((old, [0, 1, 2]), (new, [2])):
        selection = select_photos_to_score(dataset_of(file), model, "all")
        assert photo_indices(selection) == expected
        assert selection.notes[-1] == UNKNOWN_TRAINING_PHOTOS_NOTE


@pytest.mark.parametrize("recipe", Recipe)
def test_the_shipped_models_know_their_photos(shared, recipe):
    training_photos = read_training_photos(resolve_model_folder(None, recipe))
    assert training_photos.complete
    assert set(training_photos.hashes) == set(map(file_sha256, (shared / "photos/train").iterdir()))


@pytest.mark.parametrize("exported", [False, True])
@pytest.mark.slow
def test_a_photo_that_changed_after_labelling_is_named_and_left_out(epviewer, tmp_path, exported):
    file = write_tables(tmp_path / "p/labels.json", ["", "", "val", "val"])
    source = file.parent
    assert epviewer("import", source, file)[0] == 0
    if exported:
        source = tmp_path / "exported.json"
        assert epviewer("export", file.parent, source)[0] == 0
    for index in (1, 3):
        Image.new("RGB", (640, 480), (index, 200, 0)).save(file.parent / f"0-{index}.png")

    code, messages = epviewer("train", source, "--out", tmp_path / "m", "--stage", "graph")
    (line,) = (line for line in messages if "has changed" in line)
    assert code == 1
    assert "0-1.png" in line
    assert "learned from 1 photo," in (tmp_path / "m/card.md").read_text()
    selection = select_photos_to_score(dataset_of(source), SHIPPED, None)
    assert photo_indices(selection) == [2]
    (problem,) = selection.problems
    assert "0-3.png" in problem

    Image.new("RGB", (640, 480)).save(file.parent / "0-2.png")
    with pytest.raises(UserError, match="no other photo can be scored"):
        select_photos_to_score(dataset_of(source), SHIPPED, None)


def test_what_a_source_has_no_label_for_is_unlabelled_and_not_absent(as_source, tmp_path, priors):
    file = write_tables(tmp_path / "labels.json", [""], names=("plate", "glass", "spoon"))
    dataset = dataset_of(as_source(file))
    label_map = LabelMap(priors.categories, priors.table_labels, dataset.labels)
    ground_truth = label_map.ground_truth(dataset.photos[0])
    assert ground_truth.is_complete.tolist() == [True, False, True, True]
    assert ground_truth.tables is None


def test_a_detector_s_results_are_neither_trained_on_nor_scored_against(epviewer, tmp_path):
    def add_scores(coco):
        for annotation in coco["annotations"]:
            annotation["score"] = 0.9

    # Marked corners would be labels of the tops, which can be scored by themselves.
    file = write_tables(tmp_path / "found.json", ["", ""], with_corners=False)
    edit_json(file, add_scores)
    for command, reason in (("train", "complete labels"), ("evaluate", "nothing to score")):
        code, messages = epviewer(command, file, "--out", tmp_path / command)
        assert code == 1
        assert reason in messages[-1]
    assert epviewer("train", file, "--out", tmp_path / "m", "--stage", "graph")[0] == 0
    assert json.loads((tmp_path / "m/model.json").read_bytes())["priors"]["set_graph"] is None
