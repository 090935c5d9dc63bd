"""What can only be told from a whole source: what its labels prove, and what cannot be meant."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from epviewer.formats.common.label_formats import LabelFormat
from epviewer.formats.common.parsing import MAX_NORMALISED_COORDINATE
from epviewer.formats.labels.reading.listing import UNNAMED_LABEL, LabelListing, ListedPhoto
from epviewer.records.labels import Shape, label_key

MAX_IGNORE_REGION_COPIES = 8  # of a region to ignore, which takes a shape for each label

# These list every photo of a task in one file, whether or not anybody has looked at it.
_ONE_FILE_FORMATS = {LabelFormat.COCO, LabelFormat.CVAT}
# The labels that labelme, VisDrone and KITTI give to a region which is not to be judged.
_IGNORE_REGION_KEYS = {
    "ignore",
    "ignored",
    "ignore region",
    "ignored region",
    "ignored regions",
    "dontcare",
    "dont care",
    "don't care",
}


def apply_source_checks(listing: LabelListing) -> None:
    """Correct the listing by what its files show together. Call it once all have been read."""
    photos_by_file: dict[Path, list[ListedPhoto]] = defaultdict(list)
    for photo in listing.photos:
        photos_by_file[photo.label_file].append(photo)
    for photos in photos_by_file.values():
        _skip_subpixel_boxes(listing, photos)

    if _ONE_FILE_FORMATS.intersection(listing.formats):
        for photos in photos_by_file.values():
            _check_scores(listing, photos, is_one_file=True)
            _check_empty_file(listing, photos)
    elif LabelFormat.LABEL_STUDIO not in listing.formats:  # it says what a person has checked
        _check_scores(listing, listing.photos, is_one_file=False)
    _spread_ignore_regions(listing)


def _check_scores(listing: LabelListing, photos: Sequence[ListedPhoto], is_one_file: bool) -> None:
    """A detector's results say nothing about what a photo lacks, least of all an empty one."""
    scored = [
        photo
        for photo in photos
        # An export of ours says itself what is complete in a photo with drafts.
        if not photo.extension.drafts and any(shape.draft for shape in photo.shapes)
    ]
    if not scored:
        return
    if LabelFormat.YOLO not in listing.formats and all(map(_has_only_scores_of_one, scored)):
        for photo in scored:
            photo.shapes = [replace(shape, draft=False) for shape in photo.shapes]
        message = "whose scores are all exactly 1, taken as labelled and not as detected"
        listing.messages.add_note("photo", message, count=len(scored))
        return
    for photo in scored:
        photo.is_exhaustive = False
    for photo in photos:
        if not photo.is_epviewer_export and (is_one_file or not photo.shapes):
            photo.is_exhaustive = False


def _has_only_scores_of_one(photo: ListedPhoto) -> bool:
    """Some tools give every label a score of 1. A detector's scores differ from one another."""
    scores = (shape.attributes.get("score") for shape in photo.shapes if shape.draft)
    return photo.is_exhaustive and all(score == 1 for score in scores)


def _check_empty_file(listing: LabelListing, photos: Sequence[ListedPhoto]) -> None:
    """A file without one object is a task that nobody began, or a detector's empty result."""
    if any(photo.shapes or photo.skipped_labels or photo.is_epviewer_export for photo in photos):
        return
    for photo in photos:
        photo.is_unfinished = True
    if any(photo.is_exhaustive for photo in photos):
        message = "with no object at all, whose photos are not taken as done"
        listing.messages.add_note("file", message, str(photos[0].label_file))


def _skip_subpixel_boxes(listing: LabelListing, photos: Sequence[ListedPhoto]) -> None:
    """Normalised coordinates, written where pixels belong, all end up in a photo's first pixel."""
    skipped_count = 0
    for photo in photos:
        if photo.shapes and not photo.unsized and all(map(_is_subpixel_box, photo.shapes)):
            skipped_count += len(photo.shapes)
            photo.skipped_labels += [shape.label for shape in photo.shapes]
            photo.shapes = []
    if skipped_count:
        reason = (
            f"every box is under a pixel, {skipped_count:,} in all; "
            "the numbers look like shares of the photo's sides, and this format needs pixels"
        )
        listing.report_problem(photos[0].label_file, "", ValueError(reason))


def _is_subpixel_box(shape: Shape) -> bool:
    first_x, first_y = shape.parts[0][0]
    if max(abs(first_x), abs(first_y)) > 1 or "segmentation" in shape.original:
        return False
    left, top, right, bottom = shape.extent.tolist()
    if all(side.is_integer() for side in (left, top, right, bottom)):
        return False
    is_tiny = max(right - left, bottom - top) <= 1
    return bool(is_tiny and max(right, bottom) <= MAX_NORMALISED_COORDINATE)


def _spread_ignore_regions(listing: LabelListing) -> None:
    """A region to ignore is no class. It becomes an ignored crowd of each class that there is."""
    region_labels = {name for name in listing.categories if label_key(name) in _IGNORE_REGION_KEYS}
    if not region_labels:
        return
    for label in region_labels:
        del listing.categories[label]
    if not listing.categories:
        listing.categories[UNNAMED_LABEL] = {}

    for photo in listing.photos:
        if photo.categories:
            for label in region_labels:
                photo.categories.pop(label, None)
        photo.skipped_labels = [
            None if label in region_labels else label for label in photo.skipped_labels
        ]
        regions = [shape for shape in photo.shapes if shape.label in region_labels]
        if regions:
            photo.shapes = [shape for shape in photo.shapes if shape.label not in region_labels]
            _add_ignored_crowds(listing, photo, regions)


def _add_ignored_crowds(
    listing: LabelListing, photo: ListedPhoto, regions: Sequence[Shape]
) -> None:
    if len(listing.categories) <= MAX_IGNORE_REGION_COPIES:
        labels = list(listing.categories)
    else:
        labels = list(dict.fromkeys(shape.label for shape in photo.shapes))
        if not labels:
            labels.append(next(iter(listing.categories)))
        # The labels that get no copy stay incomplete, so that the region is background for none.
        photo.complete_labels = set(labels)
    for region in regions:
        attributes = {**region.attributes, "ignore": 1, "iscrowd": 1}
        photo.shapes += [replace(region, label=label, attributes=attributes) for label in labels]
    message = "to ignore, kept as an ignored shape of each label"
    listing.messages.add_note("region", message, count=len(regions))
