"""A photo's focal length in pixels, from EXIF tags that describe the frame as it was taken.

A crop leaves the focal length in pixels as it is, and a resize scales it. Neither updates the
lens's tags. So there are two steps: the focal length in the frame whose size is in the tags, and
the scale from that frame to the photo. If either is unknown, there is no answer.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from PIL import Image
from PIL.ExifTags import IFD, Base

from epviewer.geometry.frame import Frame
from epviewer.photos.exif import CENTIMETRES, MILLIMETRES_PER_UNIT, ExifTags

MIN_FOCAL = 0.2  # in lengths of the longer side
MAX_FOCAL = 30.0
FILM_WIDTH = 36.0  # millimetres
FILM_DIAGONAL = math.hypot(FILM_WIDTH, 24.0)
SENSOR_RATIOS = (4 / 3, 3 / 2)
WIDESCREEN_RATIO = 16 / 9
RATIO_TOLERANCE = 0.01
ROUNDING_PIXELS = 1  # by which a side may miss its ratio as well
TAGS_TOLERANCE = 0.05  # between the two statements of the focal length, which are rounded
MIN_PLAIN_CROP = 0.8  # of a side: what keeps less may as well have been resized too
MIN_CROP_MODE_DIAGONAL = 0.76  # of the sensor's: a square keeps 0.78 of a 3:2 one
MATCH_TOLERANCE = 0.02  # of a scale that is found in the thumbnail
# In sides of the photo. Calibration takes the lens's axis to be near the centre, and for a crop
# from further out the right focal length would only make it surer of a wrong table.
MAX_OFF_CENTRE = 0.15
MAX_IGNORED_ZOOM = 1.02
MAKERS_THAT_INCLUDE_ZOOM = {"apple"}  # in the 35 mm equivalent; others differ by model

_EDITORS = re.compile(
    "photoshop|lightroom|camera raw|gimp|darktable|rawtherapee|capture one|affinity|pixelmator|"
    "paint|picasa|snapseed|digikam|shotwell|gthumb|irfanview|xnview|acd|faststone|luminar|dxo|"
    "magick|photos|photo editor|photo viewer|preview|instagram|vsco",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class SensorFormat:
    """A format of sensor, with the widths in millimetres that cameras' tags give it."""

    min_width: float
    max_width: float
    ratio: float  # width over height

    def has_width(self, width: float) -> bool:
        return self.min_width <= width <= self.max_width


LARGEST_SENSORS = (
    SensorFormat(min_width=43.0, max_width=45.0, ratio=4 / 3),  # medium format
    SensorFormat(min_width=35.0, max_width=37.5, ratio=3 / 2),  # full frame
)
MIDDLE_SENSORS = (
    SensorFormat(min_width=21.9, max_width=24.2, ratio=3 / 2),  # APS-C
    SensorFormat(min_width=17.0, max_width=17.6, ratio=4 / 3),  # Four Thirds
)
SMALL_SENSORS = (
    SensorFormat(min_width=12.9, max_width=13.4, ratio=3 / 2),
    SensorFormat(min_width=7.0, max_width=7.7, ratio=4 / 3),
    SensorFormat(min_width=5.2, max_width=6.5, ratio=4 / 3),
)


def focal_in_pixels(
    tags: ExifTags, frame: Frame, decode: Callable[[], Image.Image]
) -> float | None:
    """The focal length of a photo of size `frame`, or None if its tags do not determine it.

    `decode` gives a preview, and is called only if that must be compared with the thumbnail.
    """
    tagged = tags.size or frame
    if tags.software == _software_tag(frame):
        focal = _focal_by_sensor(tags)
    else:
        # A tagged size that is not the photo's is the camera's. Otherwise it may be an editor's.
        is_camera_size = _sides(tagged) != _sides(frame)
        tagged_focal = _focal_in_tagged_frame(tags, tagged, is_camera_size)
        if not tagged_focal:
            return None
        scale = _scale_from_tagged_frame(tags, tagged, frame, decode)
        if not scale:
            return None
        focal = tagged_focal * scale
    if focal and MIN_FOCAL < focal / frame.long_side < MAX_FOCAL:
        return focal
    return None


def build_focal_exif(focal: float | None, frame: Frame, original: ExifTags) -> Image.Exif:
    """The tags for a copy of a photo. They give this focal length, in pixels, and no more."""
    exif = Image.Exif()
    if focal:
        equivalent = focal * FILM_DIAGONAL / _diagonal(frame)
        millimetres = original.focal_length or equivalent
        pixels_per_centimetre = focal / millimetres * MILLIMETRES_PER_UNIT[CENTIMETRES]
        exif[Base.Software] = _software_tag(frame)
        exif[IFD.Exif] = {
            Base.ExifImageWidth: frame.width,
            Base.ExifImageHeight: frame.height,
            Base.FocalLength: millimetres,
            Base.FocalLengthIn35mmFilm: round(equivalent),
            Base.FocalPlaneXResolution: pixels_per_centimetre,
            Base.FocalPlaneYResolution: pixels_per_centimetre,
            Base.FocalPlaneResolutionUnit: CENTIMETRES,
        }
    return exif


def _software_tag(frame: Frame) -> str:
    """The Software tag that we write for exactly these pixels. It stops fitting after a resize."""
    return f"epviewer, for {frame.width} x {frame.height} pixels"


def _focal_in_tagged_frame(tags: ExifTags, tagged: Frame, is_camera_size: bool) -> float | None:
    """The focal length in pixels of the frame whose size is in the tags."""
    by_sensor = _focal_by_sensor(tags)
    if tags.digital_zoom > MAX_IGNORED_ZOOM:
        if tags.maker.casefold() not in MAKERS_THAT_INCLUDE_ZOOM:
            return None
        by_sensor = None
    if tags.is_marked_cropped:
        return None
    maybe_rewritten = not is_camera_size and bool(_EDITORS.search(tags.software))

    if tags.equivalent_focal_length:
        by_diagonal = tags.equivalent_focal_length * _diagonal(tagged) / FILM_DIAGONAL
        has_sensor_ratio = any(_has_ratio(tagged, ratio) for ratio in SENSOR_RATIOS)
        if by_sensor:
            # The fraction of the sensor's diagonal that the frame covers, if it was not resized.
            fraction = by_diagonal / by_sensor
            min_fraction = 1 - TAGS_TOLERANCE if has_sensor_ratio else MIN_CROP_MODE_DIAGONAL
            if min_fraction <= fraction <= 1 + TAGS_TOLERANCE:
                return by_sensor
        if has_sensor_ratio:
            return by_diagonal
        if _has_ratio(tagged, WIDESCREEN_RATIO) and not (maybe_rewritten or by_sensor):
            # The mode keeps the sensor's width. This is within 5% whether the tag is for the mode,
            # for a 4:3 sensor or for a 3:2 one. For a square they are too far apart.
            return tags.equivalent_focal_length * tagged.long_side / FILM_WIDTH
        return None
    return by_sensor if _spans_a_sensor(tags, tagged, maybe_rewritten) else None


def _focal_by_sensor(tags: ExifTags) -> float | None:
    """The focal length in the camera's pixels, since editors leave the sensor's resolution."""
    if tags.focal_length and tags.pixels_per_millimetre:
        return tags.focal_length * tags.pixels_per_millimetre
    return None


def _spans_a_sensor(tags: ExifTags, tagged: Frame, maybe_rewritten: bool) -> bool:
    """Whether the tagged size, at the sensor's resolution, measures what a real sensor does."""
    if not tags.pixels_per_millimetre:
        return False
    long_side, short_side = (side / tags.pixels_per_millimetre for side in _sides(tagged))

    def spans_width_or_height(sensor: SensorFormat) -> bool:
        keeps_height = sensor.has_width(short_side * sensor.ratio) and long_side < sensor.max_width
        return sensor.has_width(long_side) or keeps_height

    if any(map(spans_width_or_height, LARGEST_SENSORS)):
        return True
    if maybe_rewritten:  # what an editor has shrunk can measure the same as any smaller sensor
        return False
    if any(map(spans_width_or_height, MIDDLE_SENSORS)):
        return True
    return any(
        sensor.has_width(long_side) and _has_ratio(tagged, sensor.ratio) for sensor in SMALL_SENSORS
    )


def _scale_from_tagged_frame(
    tags: ExifTags, tagged: Frame, frame: Frame, decode: Callable[[], Image.Image]
) -> float | None:
    """The photo's pixels for each of the tagged frame's."""
    if _sides(tagged) == _sides(frame):
        return 1.0
    by_sizes = _scale_by_sizes(tagged, frame)
    if not tags.thumbnail:
        return by_sizes
    # Imported on first use, since it loads OpenCV.
    from epviewer.photos.thumbnail_match import find_in_thumbnail, read_thumbnail

    thumbnail = read_thumbnail(tags.thumbnail, tagged)
    if thumbnail is None:
        return by_sizes
    match = find_in_thumbnail(thumbnail, tagged, frame, decode())
    if match is None:
        return None
    if by_sizes and math.isclose(match.scale, by_sizes, rel_tol=MATCH_TOLERANCE):
        return by_sizes
    return match.scale if match.off_centre <= MAX_OFF_CENTRE else None


def _scale_by_sizes(tagged: Frame, frame: Frame) -> float | None:
    """The scale that the two sizes alone suggest: that of a resize, or 1 for a plain crop."""
    tagged_long, tagged_short = _sides(tagged)
    long_side, short_side = _sides(frame)
    if _has_ratio(frame, tagged_long / tagged_short):
        return long_side / tagged_long  # a crop to the same ratio looks the same, but is rarer
    remaining_fraction = max(long_side / tagged_long, short_side / tagged_short)
    is_cropped_across = long_side == tagged_short  # as a portrait out of a landscape is
    if MIN_PLAIN_CROP <= remaining_fraction <= 1 or is_cropped_across:
        return 1.0
    return None


def _sides(frame: Frame) -> tuple[int, int]:
    """The long side and the short, since programs rotate photos and leave the tagged size."""
    return frame.long_side, min(frame.width, frame.height)


def _diagonal(frame: Frame) -> float:
    return math.hypot(frame.width, frame.height)


def _has_ratio(frame: Frame, ratio: float) -> bool:
    long_side, short_side = _sides(frame)
    return abs(long_side / ratio - short_side) <= ROUNDING_PIXELS + RATIO_TOLERANCE * short_side
