"""`epviewer calibrate`."""

import json
import re
from pathlib import Path

import numpy as np
import typer

from epviewer.cli.console import print_message
from epviewer.geometry.arrays import Floats
from epviewer.geometry.plane.calibration import calibrate
from epviewer.geometry.plane.evidence import CalibrationInput
from epviewer.geometry.plane.lines import PhotoLines
from epviewer.photos.decoder import read_photo
from epviewer.photos.focal_length import MIN_FOCAL
from epviewer.priors.parameters import default_priors
from epviewer.priors.table_report import calibration_warning
from epviewer.records.labels import MAX_COORDINATE
from epviewer.services.table_drafts import stored_lines
from epviewer.util.errors import UserError


def parse_points_option(text: str, count: int, option: str) -> Floats:
    """The points in "X,Y X,Y ...", of shape (count, 2). `option` is named in an error."""
    try:
        pairs = re.sub(r"\s*,\s*", ",", text).split()
        points = np.array([pair.split(",") for pair in pairs], float)
    except ValueError:
        points = np.zeros(0)
    if points.shape != (count, 2) or not (np.abs(points) < MAX_COORDINATE).all():
        raise typer.BadParameter(f'expected "{" ".join(["X,Y"] * count)}"', param_hint=option)
    return points


def print_calibration(
    photo: Path,
    corners: Floats,
    length: float | None,
    width: float | None,
    focal: float | None,
    principal: Floats | None,
    as_json: bool,
) -> None:
    """Print a rectangle's homography and proportions, with a warning if they are unreliable.

    `corners` has shape (4, 2) and `principal` (2,), in pixels as `focal` is. Sides are in metres.
    The result is the Label view's, for the same corners on a photo with no other labels.
    """
    decoded = read_photo(photo)
    if focal and focal < MIN_FOCAL * decoded.frame.long_side:
        raise UserError(f"{photo}: --focal is in pixels, and {focal:g} is too few for this photo")
    calibration_input = CalibrationInput(
        frame=decoded.frame,
        corners=corners,
        length=length,
        width=width,
        lines=PhotoLines(decoded.frame, np.reshape(stored_lines(decoded.pixels), (-1, 2, 2))),
        focal=focal,
        principal=principal,
        exif_focal=decoded.focal,
    )
    try:
        calibration = calibrate(calibration_input, default_priors().camera.lens_prior)
    except ValueError as error:
        raise UserError(f"{photo}: {error}") from error
    assert calibration.size is not None
    fitted_length, fitted_width = calibration.size
    length_in_metres, width_in_metres = length, width
    if calibration.scale_source:
        length_in_metres = length or fitted_length
        width_in_metres = width or fitted_width
    fields = {
        "homography": calibration.corner_homography.tolist(),
        "focal": calibration.focal,
        "length": length_in_metres,
        "width": width_in_metres,
        "aspect": fitted_length / fitted_width,
        "aspect_range": calibration.aspect_range,
        "reliable": calibration.is_reliable,
    }
    if as_json:
        print(json.dumps(fields))
    else:
        for name, value in fields.items():
            print(f"{name}: {json.dumps(value)}")
    if not calibration.is_reliable:
        print_message(f"{photo}: {calibration_warning(calibration, length, width)}")
