"""Limits on what is imported, and what an export may touch."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from epviewer.formats.labels.writing.atomic_folder import write_folder_atomically
from epviewer.formats.labels.writing.photo_copies import PhotoCopy
from epviewer.outputs.guard import REPLACED_FOLDER, OutputGuard
from tests.support.label_files import BOX, FORMATS, boxes_in, write_labels, write_photo

PLATE = ("plate", *BOX)
# Memory, and seconds of the processor: neither depends on what else the machine is doing.
CAPPED_IMPORT_SCRIPT = """
import resource, sys
from epviewer.cli.main import main
import epviewer.cli.projects
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for source in sys.argv[1:]:
    sys.argv = ["epviewer", "import", f"{source}.epv", source]
    try:
        main()
    except SystemExit as stopped:
        print(stopped.code)
"""


def file_contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


def user_data(folder):
    """With each project's boxes in place of its bytes, since an export is noted in it."""
    files = {
        name: content
        for name, content in file_contents(folder).items()
        if ".epv.backups/" not in name
    }
    return files | {name: boxes_in(folder / name) for name in files if name.endswith(".epv")}


def coco_with(annotation, width=60, height=40):
    image = {"id": 1, "file_name": "a.jpg", "width": width, "height": height}
    annotations = [{"image_id": 1, "category_id": 1} | annotation]
    categories = [{"id": 1, "name": "plate"}]
    return json.dumps({"images": [image], "annotations": annotations, "categories": categories})


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's limits")
def test_input_beyond_the_limits_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    (tmp_path / "secret").write_text("a secret")
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    entity = "<!DOCTYPE a [{}]><annotation><object><name>&e10;</name></object></annotation>".format
    aliases = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(12))
    huge = {"size": [10**5, 10**5], "counts": [0, 10**10]}
    cases = {
        "laughs.xml": (entity(f'<!ENTITY e0 "ha">{laughs}'), "entity"),
        "file.xml": (entity(f'<!ENTITY e10 SYSTEM "{(tmp_path / "secret").as_uri()}">'), "entity"),
        "deep.xml": ("<annotation>" * 10**6, "200 levels"),
        "deep.json": ("[" * 10**6, "200 levels"),
        "large.json": ("", "limit of 2,000 MB"),
        "vertices.json": (coco_with({"segmentation": [[1, 2] * 100_001]}), "limit of 100,000"),
        "vertices.txt": ("0" + " 0.5" * 200_002, "limit of 100,000"),
        "pixels.json": (coco_with({"bbox": BOX}, 10**5, 10**5), "120 megapixels"),
        "mask.json": (coco_with({"segmentation": huge}, 0, 0), "120 megapixels"),
        "runs.json": (coco_with({"segmentation": {"size": [40, 60], "counts": "o"}}), "damaged"),
        "long.json": (coco_with({"segmentation": {"size": [40, 60], "counts": "0oooo1"}}), "add"),
        "bomb/a.txt": ("0 0.5 0.5 0.1 0.1", "120 megapixels"),
        "aliases/data.yaml": (f"a0: &a0 [x]\n{aliases}names: *a12", "not a list of names"),
        "aliases/a.txt": ("0 0.5 0.5 0.1 0.1", "not a list of names"),
    }
    for name, (text, _) in cases.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    os.truncate(tmp_path / "large.json", 3 * 10**9)
    Image.new("1", (20_000, 10_000)).save(tmp_path / "bomb/a.png")
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", CAPPED_IMPORT_SCRIPT, *cases]
    run = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True
    )
    assert run.stdout.split() == ["1"] * len(cases)
    reports = run.stderr.split("Reading the labels")[1:]
    for (name, (_, reason)), report in zip(cases.items(), reports, strict=True):
        assert reason in report, name
    assert "a secret" not in run.stderr


@pytest.mark.parametrize("label_format", FORMATS[1:])
def test_no_name_makes_an_export_write_outside_its_folder(epviewer, tmp_path, label_format):
    deep = tmp_path / "one/two/three"
    names = [
        "../../up.jpg",
        f"{tmp_path}/root.jpg",
        "..\\..\\..\\b.jpg",
        "..",
        "a/../../.x",
        "x" * 900,
    ]
    write_photo(tmp_path / "one/up.jpg")
    (source,) = write_labels("coco", deep, {name: [("../label", *BOX)] for name in names})
    source.write_text(source.read_text().replace('"width"', '"split": "../../../../s", "width"'))
    assert epviewer("import", deep, source)[0] == 0
    before = user_data(tmp_path)
    assert epviewer("export", deep, deep / "out", "--format", label_format)[0] == 0
    after = user_data(tmp_path)
    assert {name: after[name] for name in after if "three/out/" not in name} == before
    epviewer("import", deep / "back.epv", deep / "out")
    assert len(boxes_in(deep / "back.epv")) == len(names)


@pytest.fixture
def project(epviewer, tmp_path):
    names = [write_photo(tmp_path / "in" / name).name for name in ("=a.jpg", "b.jpg")]
    write_labels("coco", tmp_path / "in", {name: [PLATE] for name in names})
    epviewer("import", tmp_path / "in", tmp_path / "in")
    return tmp_path / "in"


def backups_in(folder):
    return {
        path.name: path.read_bytes()
        for path in folder.glob(f"{REPLACED_FOLDER}/**/*")
        if path.is_file()
    }


@pytest.mark.parametrize("label_format", [*FORMATS, "csv"])
def test_an_export_replaces_itself_but_keeps_what_was_corrected(
    epviewer, tmp_path, project, label_format
):
    out = tmp_path / "exports/out"
    arguments = "export", project, out, "--format", label_format
    assert [epviewer(*arguments)[0] for _ in range(2)] == [0, 0]
    assert backups_in(out.parent) == {}

    corrected = out if out.is_file() else max(out.glob("**/*.[jtx][sxm]*"))
    corrected.write_text("corrected")
    before = file_contents(out.parent)
    code, (line,) = epviewer(*arguments)
    assert code == 1
    assert corrected.name in line
    assert "--force" in line
    assert file_contents(out.parent) == before

    code, lines = epviewer(*arguments, "--force")
    assert code == 0
    assert any(REPLACED_FOLDER in line for line in lines)
    assert backups_in(out.parent) == {corrected.name: b"corrected"}
    assert corrected.read_text() != "corrected"


def test_an_export_that_lists_no_hashes_needs_force_once(epviewer, tmp_path, project):
    out = tmp_path / "out"
    (out / "labels").mkdir(parents=True)
    (out / "labels/gone.txt").write_text("perhaps corrected")
    (out / ".epviewer-export").write_text("labels/gone.txt\n../in/b.jpg\n")
    arguments = "export", project, out, "--format", "yolo"
    assert epviewer(*arguments)[0] == 1
    assert epviewer(*arguments, "--force")[0] == 0
    assert epviewer(*arguments)[0] == 0
    assert backups_in(tmp_path) == {"gone.txt": b"perhaps corrected"}
    assert (project / "b.jpg").exists()


def export_files(out, files, force=False):
    with write_folder_atomically(out, OutputGuard("export yolo", force)) as temporary:
        for name, content in files.items():
            (temporary / name).parent.mkdir(parents=True, exist_ok=True)
            (temporary / name).write_bytes(content)


@pytest.mark.parametrize("with_notes", [False, True])
def test_no_stale_photo_stays_and_no_last_copy_is_deleted(tmp_path, with_notes):
    out = tmp_path / "out"
    export_files(out, {"images/train/a.jpg": b"a", "images/train/b.jpg": b"b"})
    if with_notes:
        (out / "notes.txt").write_text("mine")
    export_files(out, {"images/val/a.jpg": b"a"})
    assert list(out.glob("images/**/*")) == [out / "images/val", out / "images/val/a.jpg"]
    assert (out / "notes.txt").exists() == with_notes
    assert backups_in(tmp_path) == {"b.jpg": b"b"}


def test_without_photos_an_export_keeps_those_that_still_have_labels(tmp_path):
    out = tmp_path / "out"
    photos = {"images/train/a.jpg": b"a", "images/train/b.jpg": b"b"}
    export_files(out, photos | {"labels/train/a.txt": b"", "labels/train/b.txt": b""})
    export_files(out, {"labels/train/a.txt": b"", "labels/val/b.txt": b""})
    assert list(out.rglob("*.jpg")) == [out / "images/train/a.jpg"]
    export_files(out, {"labels/val/b.txt": b""})
    assert list(out.rglob("*.jpg")) == []
    assert backups_in(tmp_path) == {"a.jpg": b"a", "b.jpg": b"b"}


def test_a_retained_photo_of_an_export_without_hashes_is_not_forgotten(tmp_path):
    out = tmp_path / "out"
    export_files(out, {"images/a.jpg": b"a", "labels/a.txt": b""})
    (out / ".epviewer-export").write_text("images/a.jpg\nlabels/a.txt\n")
    export_files(out, {"labels/a.txt": b""}, force=True)
    assert (out / "images/a.jpg").exists()
    export_files(out, {"images/b.jpg": b"b"}, force=True)
    assert list(out.rglob("*.jpg")) == [out / "images/b.jpg"]


def test_exported_photos_that_a_project_elsewhere_uses_stay(epviewer, tmp_path, project):
    out = tmp_path / "out"
    epviewer("export", project, out, "--format", "yolo")
    assert epviewer("import", tmp_path / "far/away.epv", out)[0] == 0
    photos = {path: path.stat().st_ino for path in out.rglob("*.jpg")}
    assert len(photos) == 2
    for options in ([], ["--force", "--no-photos"]):
        assert epviewer("export", project, out, "--format", "yolo", *options)[0] == 0
    code, (line,) = epviewer("export", project, out, "--format", "voc", "--force")
    assert code == 1
    assert "away.epv uses this photo" in line
    assert {path: path.stat().st_ino for path in out.rglob("*.jpg")} == photos


@pytest.mark.parametrize("with_notes", [False, True])
def test_force_deletes_an_earlier_export_and_nothing_else(epviewer, tmp_path, project, with_notes):
    out = tmp_path / "out"
    epviewer("export", project, out, "--format", "voc")
    if with_notes:
        (out / "Annotations/notes.txt").write_text("mine")
    epviewer("export", project, out, "--format", "cvat", "--force", "--no-photos")
    expected = {".epviewer-export", "annotations.xml"}
    if with_notes:
        expected.add("Annotations/notes.txt")
    assert set(file_contents(out)) == expected


def test_force_never_costs_the_project_or_its_photos(epviewer, project):
    before = user_data(project)
    for label_format, code in (("labelme", 0), ("labelme", 0), ("cvat", 1)):
        assert epviewer("export", project, project, "--format", label_format, "--force")[0] == code
        assert before.items() < user_data(project).items()


@pytest.mark.parametrize("failing", ["writing", "moving"])
@pytest.mark.parametrize("earlier", [None, "export", "export and notes"])
def test_an_export_that_fails_changes_nothing(
    epviewer, monkeypatch, tmp_path, project, failing, earlier
):
    out = tmp_path / "out"
    if earlier:
        epviewer("export", project, out, "--format", "yolo")
    if earlier == "export and notes":
        (out / "notes.txt").write_text("mine")
    before = file_contents(tmp_path)
    rename = Path.rename
    copy = PhotoCopy.write

    def fail_as_if_full(call, source, target):
        if target == out or target.name == "b.jpg":
            monkeypatch.setattr(Path, "rename", rename)
            raise OSError(28, "No space left on device")
        return call(source, target)

    if failing == "writing":
        monkeypatch.setattr(PhotoCopy, "write", lambda *paths: fail_as_if_full(copy, *paths))
    else:
        monkeypatch.setattr(Path, "rename", lambda *paths: fail_as_if_full(rename, *paths))
    code, (line,) = epviewer("export", project, out, "--format", "voc", "--force")
    assert code == 1
    assert "the disk is full" in line
    assert file_contents(tmp_path) == before


def test_a_name_like_a_formula_stays_text_in_csv(epviewer, tmp_path, project):
    given = project / "given.csv"
    given.write_text("file_name,x1,y1,x2,y2,x3,y3,x4,y4\n'=a.jpg,20,5,40,5,55,35,5,35\n")
    assert "1 homography" in epviewer("import", project, given)[1][-1]
    epviewer("export", project, tmp_path / "o.csv")
    assert (tmp_path / "o.csv").read_text().splitlines()[1].startswith("'=a.jpg,60,40,20.0,")


def test_force_never_costs_a_photo_that_no_export_wrote(epviewer, tmp_path, project):
    before = user_data(project)
    epviewer("export", project, project, "--format", "labelme", "--force")
    write_labels("coco", tmp_path / "other", {write_photo(tmp_path / "other/b.jpg").name: [PLATE]})
    epviewer("import", tmp_path / "other", tmp_path / "other")
    for label_format, code in (("labelme", 1), ("cvat", 0)):
        arguments = "export", tmp_path / "other", project, "--format", label_format, "--force"
        assert epviewer(*arguments)[0] == code
        assert before.items() < user_data(project).items()
