"""A photo's focal length in pixels, from EXIF tags that describe the frame as it was taken.

A crop leaves the focal length in pixels as it is, and a resize scales it. Neither updates the
lens's tags. So there are two steps: the focal length in the frame whose size is in the tags, and
the scale from that frame to the photo. If either is open, there is no answer.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from PIL import Image
from PIL.ExifTags import IFD, Base

from epviewer.geometry.frame import Frame
from epviewer.photos.exif import CENTIMETRES, MILLIMETRES_PER_UNIT, ExifTags

MIN_FOCAL = 0.2  # of the longer side
MAX_FOCAL = 30.0
FILM_WIDTH = 36.0  # millimetres
FILM_DIAGONAL = math.hypot(FILM_WIDTH, 24.0)
SENSOR_RATIOS = (4 / 3, 3 / 2)
WIDESCREEN_RATIO = 16 / 9
RATIO_TOLERANCE = 0.01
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
    ratio: float

    def has_width(self, width: float) -> bool:
        return self.min_width <= width <= self.max_width


LARGEST_SENSORS = (
    SensorFormat(43.0, 45.0, 4 / 3),
    SensorFormat(35.0, 37.5, 3 / 2),
)  # medium and full frame
MIDDLE_SENSORS = (
    SensorFormat(21.9, 24.2, 3 / 2),
    SensorFormat(17.0, 17.6, 4 / 3),
)  # APS-C and Four Thirds
SMALL_SENSORS = (
    SensorFormat(12.9, 13.4, 3 / 2),
    SensorFormat(7.0, 7.7, 4 / 3),
    SensorFormat(5.2, 6.5, 4 / 3),
)


def focal_in_pixels(
    tags: ExifTags, frame: Frame, decode: Callable[[], Image.Image]
) -> float | None:
    """None where the tags leave it open. `decode` gives the photo, if it has to be looked at."""
    tagged = tags.size or frame
    if tags.software == _own_software(frame):
        focal = _by_sensor(tags)
    else:
        focal = _in_tagged_frame(tags, tagged, is_camera_size=_sides(tagged) != _sides(frame))
        scale = focal and _scale(tags, tagged, frame, decode)
        focal = focal * scale if focal and scale else None
    return focal if focal and MIN_FOCAL < focal / frame.long_side < MAX_FOCAL else None


def build_focal_exif(focal: float | None, frame: Frame, original: ExifTags) -> Image.Exif:
    """The tags for a copy of a photo. They give this focal length, and say nothing else."""
    exif = Image.Exif()
    if focal:
        equivalent = focal * FILM_DIAGONAL / _diagonal(frame)
        millimetres = original.focal_length or equivalent
        exif[Base.Software] = _own_software(frame)
        exif[IFD.Exif] = {
            Base.ExifImageWidth: frame.width,
            Base.ExifImageHeight: frame.height,
            Base.FocalLength: millimetres,
            Base.FocalLengthIn35mmFilm: round(equivalent),
            Base.FocalPlaneXResolution: focal / millimetres * MILLIMETRES_PER_UNIT[CENTIMETRES],
            Base.FocalPlaneYResolution: focal / millimetres * MILLIMETRES_PER_UNIT[CENTIMETRES],
            Base.FocalPlaneResolutionUnit: CENTIMETRES,
        }
    return exif


def _own_software(frame: Frame) -> str:
    """Marks tags that we wrote for exactly these pixels. It stops fitting after a resize."""
    return f"epviewer, for {frame.width} x {frame.height} pixels"


def _in_tagged_frame(tags: ExifTags, tagged: Frame, is_camera_size: bool) -> float | None:
    """A tagged size that is not the photo's is the camera's. Otherwise it may be an editor's."""
    by_sensor = _by_sensor(tags)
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
            # The share of the sensor's diagonal that the frame covers, if it was not resized.
            share = by_diagonal / by_sensor
            least_share = 1 - TAGS_TOLERANCE if has_sensor_ratio else MIN_CROP_MODE_DIAGONAL
            if least_share <= share <= 1 + TAGS_TOLERANCE:
                return by_sensor
        if has_sensor_ratio:
            return by_diagonal
        if _has_ratio(tagged, WIDESCREEN_RATIO) and not (maybe_rewritten or by_sensor):
            # The mode keeps the sensor's width. This is within 5% whether the tag is for the mode,
            # for a 4:3 sensor or for a 3:2 one. For a square they are too far apart.
            return tags.equivalent_focal_length * tagged.long_side / FILM_WIDTH
        return None
    return by_sensor if _spans_a_sensor(tags, tagged, maybe_rewritten) else None


def _by_sensor(tags: ExifTags) -> float | None:
    """In the camera's own pixels, since editors leave the sensor's resolution as it is."""
    if tags.focal_length and tags.pixels_per_millimetre:
        return tags.focal_length * tags.pixels_per_millimetre
    return None


def _spans_a_sensor(tags: ExifTags, tagged: Frame, maybe_rewritten: bool) -> bool:
    """Whether the tagged size, at the sensor's resolution, measures what a real sensor does."""
    if not tags.pixels_per_millimetre:
        return False
    long_side, short_side = (side / tags.pixels_per_millimetre for side in _sides(tagged))
    # What an editor has shrunk can measure the same as any smaller sensor.
    large = LARGEST_SENSORS if maybe_rewritten else (*LARGEST_SENSORS, *MIDDLE_SENSORS)
    small = () if maybe_rewritten else SMALL_SENSORS
    for sensor in large:
        keeps_height = sensor.has_width(short_side * sensor.ratio) and long_side < sensor.max_width
        if sensor.has_width(long_side) or keeps_height:
            return True
    return any(sensor.has_width(long_side) and _has_ratio(tagged, sensor.ratio) for sensor in small)


def _scale(
    tags: ExifTags, tagged: Frame, frame: Frame, decode: Callable[[], Image.Image]
) -> float | None:
    """The photo's pixels for each of the tagged frame's."""
    if _sides(tagged) == _sides(frame):
        return 1.0
    by_sizes = _scale_by_sizes(tagged, frame)
    if not tags.thumbnail:
        return by_sizes
    from epviewer.photos.thumbnail_match import (
        find_in_thumbnail,
        read_thumbnail,  # loads OpenCV
    )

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
    tagged_long, tagged_short = _sides(tagged)
    long_side, short_side = _sides(frame)
    if _has_ratio(frame, tagged_long / tagged_short):
        return long_side / tagged_long  # a crop to the same ratio looks the same, but is rarer
    kept = max(long_side / tagged_long, short_side / tagged_short)
    cut_across = long_side == tagged_short  # as a portrait out of a landscape is
    return 1.0 if MIN_PLAIN_CROP <= kept <= 1 or cut_across else None


def _sides(frame: Frame) -> tuple[int, int]:
    """The longer first, since programs turn photos without turning the tagged size."""
    return frame.long_side, min(frame.width, frame.height)


def _diagonal(frame: Frame) -> float:
    return math.hypot(frame.width, frame.height)


def _has_ratio(frame: Frame, ratio: float) -> bool:
    long_side, short_side = _sides(frame)
    rounding = 1  # pixel
    return abs(long_side / ratio - short_side) <= rounding + RATIO_TOLERANCE * short_side
