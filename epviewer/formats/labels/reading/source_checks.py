"""What can only be told from a whole source: what its labels prove, and what cannot be meant."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from epviewer.formats.common.label_formats import LabelFormat
from epviewer.formats.labels.reading.listing import UNNAMED_LABEL, LabelListing, ListedPhoto
from epviewer.records.labels import Shape, label_key

MAX_IGNORE_REGION_COPIES = 8  # of a region to ignore, which takes a shape for each label
MAX_NORMALISED_COORDINATE = (
    2  # of a photo's side, that a coordinate reaches if it was never scaled to pixels
)

# These list every photo of a task in one file, whether or not anybody has looked at it.
_ONE_FILE_FORMATS = {LabelFormat.COCO, LabelFormat.CVAT}
# The names that labelme, VisDrone and KITTI give to a region which is not to be judged.
_NO_CLASS = {
    *("ignore", "ignored", "ignore region", "ignored region", "ignored regions"),
    *("dontcare", "dont care", "don't care"),
}


def apply_source_checks(listing: LabelListing) -> None:
    """Call it once every file has been read."""
    by_file: dict[Path, list[ListedPhoto]] = defaultdict(list)
    for photo in listing.photos:
        by_file[photo.label_file].append(photo)
    for photos in by_file.values():
        _set_specks_aside(listing, photos)

    if _ONE_FILE_FORMATS.intersection(listing.formats):
        for photos in by_file.values():
            _judge_scores(listing, photos, is_one_file=True)
            _judge_emptiness(listing, photos)
    elif (
        LabelFormat.LABEL_STUDIO not in listing.formats
    ):  # which says itself what a person has checked
        _judge_scores(listing, listing.photos, is_one_file=False)
    _spread_ignored_regions(listing)


def _judge_scores(listing: LabelListing, photos: Sequence[ListedPhoto], is_one_file: bool) -> None:
    """A detector's results say nothing about what a photo lacks, least of all an empty one."""
    guessed = [photo for photo in photos if any(shape.draft for shape in photo.shapes)]
    if not guessed:
        return
    if LabelFormat.YOLO not in listing.formats and all(map(_has_only_constant_scores, guessed)):
        for photo in guessed:
            photo.shapes = [replace(shape, draft=False) for shape in photo.shapes]
        words = "whose scores are all exactly 1, taken as labelled and not as detected"
        listing.messages.add_note("photo", words, count=len(guessed))
        return
    for photo in guessed:
        photo.is_exhaustive = False
    for photo in photos:
        if not photo.is_epviewer_export and (is_one_file or not photo.shapes):
            photo.is_exhaustive = False


def _has_only_constant_scores(photo: ListedPhoto) -> bool:
    """Some tools give every label a score of 1. A detector's scores differ from one another."""
    scores = (shape.attributes.get("score") for shape in photo.shapes if shape.draft)
    return photo.is_exhaustive and all(score == 1 for score in scores)


def _judge_emptiness(listing: LabelListing, photos: Sequence[ListedPhoto]) -> None:
    """A file without one object is a task that nobody began, or a detector's empty result."""
    if any(photo.shapes or photo.skipped_labels or photo.is_epviewer_export for photo in photos):
        return
    for photo in photos:
        photo.is_unfinished = True
    if any(photo.is_exhaustive for photo in photos):
        words = "with no object at all, whose photos are not taken as done"
        listing.messages.add_note("file", words, str(photos[0].label_file))


def _set_specks_aside(listing: LabelListing, photos: Sequence[ListedPhoto]) -> None:
    """Shares of a photo's sides, written where pixels belong, all end up in its first pixel."""
    count = 0
    for photo in photos:
        if photo.shapes and not photo.unsized and all(map(_is_speck, photo.shapes)):
            count += len(photo.shapes)
            photo.skipped_labels += [shape.label for shape in photo.shapes]
            photo.shapes = []
    if count:
        why = (
            f"every box is under a pixel, {count:,} in all; "
            "the numbers look like shares of the photo's sides, and this format needs pixels"
        )
        listing.report_problem(photos[0].label_file, "", ValueError(why))


def _is_speck(shape: Shape) -> bool:
    if max(map(abs, shape.parts[0][0])) > 1 or "segmentation" in shape.original:
        return False
    left, top, right, bottom = shape.extent.tolist()
    is_whole = all(side.is_integer() for side in (left, top, right, bottom))
    is_tiny = (
        max(right - left, bottom - top) <= 1 and max(right, bottom) <= MAX_NORMALISED_COORDINATE
    )
    return is_tiny and not is_whole


def _spread_ignored_regions(listing: LabelListing) -> None:
    """A region to ignore is no class. It becomes an ignored crowd of each class that there is."""
    no_class = {name for name in listing.categories if label_key(name) in _NO_CLASS}
    if not no_class:
        return
    for name in no_class:
        del listing.categories[name]
    if not listing.categories:
        listing.categories[UNNAMED_LABEL] = {}

    without: dict[int, tuple[Sequence[str], tuple[str, ...]]] = {}  # photos share their lists
    for photo in listing.photos:
        if (names := photo.categories) is not None:
            if id(names) not in without:
                without[id(names)] = names, tuple(name for name in names if name not in no_class)
            photo.categories = without[id(names)][1]
        photo.skipped_labels = [
            None if label in no_class else label for label in photo.skipped_labels
        ]
        if regions := [shape for shape in photo.shapes if shape.label in no_class]:
            photo.shapes = [shape for shape in photo.shapes if shape.label not in no_class]
            _add_regions(listing, photo, regions)


def _add_regions(listing: LabelListing, photo: ListedPhoto, regions: Sequence[Shape]) -> None:
    labels = listing.category_names()
    if len(labels) > MAX_IGNORE_REGION_COPIES:
        # The labels that get no copy stay open, so that the region is background for none.
        labels = tuple(dict.fromkeys(shape.label for shape in photo.shapes)) or labels[:1]
        photo.complete_labels = set(labels)
    for region in regions:
        attributes = {**region.attributes, "ignore": 1, "iscrowd": 1}
        photo.shapes += [replace(region, label=label, attributes=attributes) for label in labels]
    words = "to ignore, kept as an ignored shape of each label"
    listing.messages.add_note("region", words, count=len(regions))
