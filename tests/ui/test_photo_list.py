import shutil

import pytest
from PIL import ExifTags, Image
from PySide6.QtCore import Qt

from epviewer.records.project import PhotoEntry
from epviewer.workspace.background import photo_loader
from tests.support.gui_driver import choose_item, stored_records, wait_until


def listed(user):
    return user.view.photos.model.names


def test_a_folder_is_listed_in_order_with_thumbnails_and_nothing_is_written(user, folder):
    model = user.view.photos.model
    assert listed(user) == ["a2.png", "a10.png", "süd/b.png"]

    def thumbnail_colour():
        icon = model.data(model.index(1), Qt.ItemDataRole.DecorationRole)
        return icon.pixmap(56, 42).toImage().pixelColor(28, 21).name()

    wait_until(lambda: thumbnail_colour() == "#a52a2a")
    user.keys("D", "D", "D", "A")
    assert user.window.windowTitle().startswith("a10.png (2 of 3)")
    assert not (folder / "labels.epv").exists()


def test_filters_search_progress_and_the_next_unlabelled(user):
    photos = user.view.photos
    user.keys("C")
    user.click((100, 100), (500, 100), (550, 400), (50, 400))
    user.keys("V", "W", "3")
    user.box(10, 10, 90, 90)
    user.type_in(user.view.panel.split, "val")
    assert photos.counts.text() == "1 of 3 done"
    for name, expected in {
        "Unlabelled": ["süd/b.png"],
        "No homography": ["a10.png", "süd/b.png"],
        "Has glass": ["a10.png"],
        "Split: val": ["a10.png"],
        "Done": ["a2.png"],
        "All photos": ["a2.png", "a10.png", "süd/b.png"],
    }.items():
        choose_item(photos.filter, name)
        assert listed(user) == expected
    user.keys("A", "U")
    assert user.editor.photo_name == "süd/b.png"
    user.type_in(photos.search, "A1")  # none of these keys runs an action
    assert (listed(user), user.editor.photo_name) == (["a10.png"], "a10.png")


def test_the_next_photo_is_decoded_ahead(new_user, folder, monkeypatch):
    loaded = []
    load_photo = photo_loader.load_photo

    def recording_load_photo(*arguments):
        loaded_photo = load_photo(*arguments)
        loaded.append(arguments[1])  # its name
        return loaded_photo

    monkeypatch.setattr(photo_loader, "load_photo", recording_load_photo)
    user = new_user(folder)
    wait_until(lambda: len(loaded) == 3)
    user.window.action_registry["Next photo"].trigger()
    assert user.editor.loaded_photo.entry.path == "a10.png"  # at once
    assert loaded == ["a2.png", "a10.png", "süd/b.png"]


def test_dropped_photos_join_the_project_and_undo_takes_them_out(user, new_user, folder, tmp_path):
    Image.new("RGB", (64, 48)).save(tmp_path / "far.png")
    user.drop(tmp_path / "far.png")
    assert user.editor.photo_name == "../far.png"
    assert len(listed(new_user(folder / "labels.epv"))) == 4
    user.keys("Ctrl+Z")
    assert len(listed(user)) == 3


def test_labels_follow_moved_and_swapped_photos_and_a_missing_one_keeps_them(
    user, new_user, folder
):
    for key in "123":
        user.keys(key)
        user.box(10, 10, 90, 90)
        user.keys("D")
    user.window.close()
    (folder / "süd/b.png").rename(folder.parent / "away")
    (folder / "a2.png").rename(folder / "spare")
    (folder / "a10.png").rename(folder / "a2.png")
    (folder / "spare").rename(folder / "a10.png")
    moved = folder.rename(folder.with_name("moved"))

    later = new_user(moved)
    expected = {"plate": "a10.png", "bottle": "a2.png", "glass": "süd/b.png"}
    assert {shape.label: shape.photo for shape in stored_records(moved)} == expected
    later.keys("D", "D")
    assert "b.png: No such file" in later.banner
    assert "missing" in later.view.photos.model.index(2).data()
    shutil.copy(folder.parent / "away", moved / "back.png")
    later.keys("F5")
    assert stored_records(moved, label="glass")[0].photo == "back.png"
    assert listed(later) == ["a2.png", "a10.png", "back.png"]


def test_a_photo_that_was_resized_is_named_and_its_labels_are_left_alone(user, folder):
    user.box(10, 10, 90, 90)
    Image.new("RGB", (320, 240)).save(folder / "a2.png")
    user.keys("F5")
    assert "was labelled as 640 x 480" in user.banner
    user.box(20, 20, 60, 60)
    assert len(stored_records(folder)) == 1
    user.command("Forget this photo's labels")
    user.box(20, 20, 60, 60)
    assert [entry.width for entry in stored_records(folder, PhotoEntry)] == [320]


def test_a_photo_opened_alone_has_the_labels_of_its_folder_s_project(user, new_user, folder):
    user.keys("D", "D")
    user.box(10, 10, 90, 90)
    assert len(new_user(folder / "süd/b.png").shapes) == 1


def test_a_rotated_photo_is_labelled_upright(new_user, tmp_path):
    image = Image.new("RGB", (400, 200), "blue")
    exif = Image.Exif()
    image.paste("red", (0, 0, 200, 200))
    exif[ExifTags.Base.Orientation] = 6
    image.save(tmp_path / "rotated.jpg", exif=exif)
    user = new_user(tmp_path)
    assert user.colour_at((100, 50)).argmax() == 0
    user.box(0, 0, 500, 500)
    (entry,) = stored_records(tmp_path, PhotoEntry)
    assert (entry.width, entry.height, entry.orientation) == (200, 400, 6)
    assert user.shapes[0].box.round().tolist() == [0, 0, 200, 400]


def test_labels_follow_photos_that_are_renumbered_after_one_is_deleted(user, folder):
    for key in "12":
        user.keys(key)
        user.box(10, 10, 90, 90)
        user.keys("D")
    (folder / "a10.png").replace(folder / "a2.png")
    user.keys("F5")
    photos = {shape.label: shape.photo for shape in stored_records(folder)}
    assert photos["bottle"] == "a2.png"
    assert user.editor.photo_index.missing_names == {photos["plate"]}
    user.keys("Ctrl+Z")  # the history has followed too
    assert [shape.label for shape in stored_records(folder)] == ["plate"]
    user.keys("Ctrl+Y")
    assert {shape.label: shape.photo for shape in stored_records(folder)} == photos


@pytest.mark.parametrize("keys", [("Ctrl+A", "Right"), ("W",)])
def test_only_labelling_or_marking_done_accepts_a_retouched_photo(user, folder, epviewer, keys):
    user.box(10, 10, 90, 90)
    user.keys("W", "A")
    Image.new("RGB", (640, 480), "white").save(folder / "a2.png")
    user.keys("F5")
    assert "has changed since" in user.banner
    user.type_in(user.view.panel.split, "val")
    user.keys("V", "Ctrl+A", "K", "K", "H", "Shift+H")
    assert (stored_records(folder, PhotoEntry)[0].split, epviewer("check", folder)[0]) == ("val", 1)
    user.keys(*keys)
    assert epviewer("check", folder)[0] == 0
    user.keys("Ctrl+Z")
    assert epviewer("check", folder)[0] == 1


def test_the_parent_of_a_labelled_folder_says_that_there_is_a_project_inside(
    user, new_user, folder
):
    user.box(10, 10, 90, 90)
    above = new_user(folder.parent)
    assert f"there is a project inside: {folder / 'labels.epv'}" in above.banner
    assert listed(above) == ["photos/a2.png", "photos/a10.png", "photos/süd/b.png"]


def test_a_linked_folder_keeps_its_name_and_a_loop_is_not_followed(new_user, folder, tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/images").symlink_to(folder)
    (folder / "loop").symlink_to(tmp_path)
    user = new_user(tmp_path / "project")
    assert listed(user) == ["images/a2.png", "images/a10.png", "images/süd/b.png"]
    user.box(10, 10, 90, 90)
    assert len(new_user(tmp_path / "project/images/a2.png").shapes) == 1
    assert "starts a new project" in new_user(tmp_path / "project/images").banner
