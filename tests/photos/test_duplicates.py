import numpy as np
from PIL import ExifTags, Image

from epviewer.photos import fingerprint_cache
from epviewer.photos.duplicates import group_duplicates, read_fingerprint
from epviewer.util.progress import ignore_progress


def scene(rng):
    coarse = Image.fromarray(rng.integers(60, 200, (9, 12, 3), np.uint8))
    return coarse.resize((640, 480), Image.Resampling.BICUBIC)


def test_copies_are_grouped_and_the_photos_of_a_fixed_camera_are_not(tmp_path, rng):
    original = scene(rng)
    original.save(tmp_path / "0.png")
    original.resize((213, 160)).save(tmp_path / "1.jpg", quality=40)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    original.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "2.jpg", exif=exif)
    original.paste("white", (300, 200, 330, 250))  # a glass is put down
    original.save(tmp_path / "3.png")
    for name in ("4.png", "5.png"):
        Image.new("RGB", (64, 48)).save(tmp_path / name)
    fingerprints = [read_fingerprint(file) for file in sorted(tmp_path.iterdir())]
    groups = group_duplicates([None] * 5 + ["same", "same"], [*fingerprints, None])
    assert sorted(groups) == [[0, 1, 2], [3], [4], [5, 6]]


def test_a_mirror_image_is_a_copy(tmp_path, rng):
    original = scene(rng)
    original.save(tmp_path / "0.png")
    scene(rng).save(tmp_path / "1.png")
    original.transpose(Image.Transpose.FLIP_LEFT_RIGHT).resize((320, 240)).save(tmp_path / "2.jpg")
    fingerprints = [read_fingerprint(file) for file in sorted(tmp_path.iterdir())]
    assert sorted(group_duplicates([None] * 3, fingerprints)) == [[0, 2], [1]]


def test_the_cache_is_used_until_a_file_changes(tmp_path, rng, monkeypatch):
    def read():
        decoded.clear()
        return fingerprint_cache.read_fingerprints(tmp_path, names, ignore_progress)

    def recording_read(file):
        decoded.append(file.name)
        return read_fingerprint(file)

    decoded = []
    names = ["a.jpg", "b.jpg", "missing.jpg"]
    for name in names[:2]:
        scene(rng).save(tmp_path / name)
    monkeypatch.setattr(fingerprint_cache, "MIN_CACHED_PHOTOS", 1)
    monkeypatch.setattr(fingerprint_cache, "_cache_file", lambda _: tmp_path / "cache.npz")
    monkeypatch.setattr(fingerprint_cache, "read_fingerprint", recording_read)
    first = read()
    scene(rng).save(tmp_path / "b.jpg")
    second = read()
    assert decoded == ["b.jpg"]
    assert [first[name].matches(second[name]) for name in second] == [True, False]
    (tmp_path / "cache.npz").write_bytes(b"PK\3\4 damaged")
    assert list(read()) == decoded == names[:2]
