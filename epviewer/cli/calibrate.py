"""`epviewer calibrate`."""

import json
import re
from pathlib import Path

import numpy as np
import typer

from epviewer.cli.console import print_message
from epviewer.geometry.arrays import Floats
from epviewer.geometry.calibration import CalibrationInput, calibrate
from epviewer.photos.decoder import read_header
from epviewer.photos.focal_length import MIN_FOCAL
from epviewer.priors.parameters import default_priors
from epviewer.priors.table_fit import calibration_warning
from epviewer.util.errors import UserError


def parse_points_option(text: str, count: int, option: str) -> Floats:
    try:
        pairs = re.sub(r"\s*,\s*", ",", text).split()
        points = np.array([pair.split(",") for pair in pairs], float)
    except ValueError:
        points = np.zeros(0)
    if points.shape != (count, 2) or not (np.abs(points) < 1e7).all():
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
    header = read_header(photo)
    if focal and focal < MIN_FOCAL * header.frame.long_side:
        raise UserError(f"{photo}: --focal is in pixels, and {focal:g} is too few for this photo")
    marks = CalibrationInput(
        header.frame,
        corners,
        length,
        width,
        focal=focal,
        principal=principal,
        exif_focal=header.focal,
    )
    try:
        found = calibrate(marks, default_priors().camera.lens_prior)
    except ValueError as error:
        raise UserError(f"{photo}: {error}") from error
    assert found.size is not None
    fields = {
        "homography": found.corner_homography.tolist(),
        "focal": found.focal,
        "length": length or (found.size[0] if found.scale_source else None),
        "width": width or (found.size[1] if found.scale_source else None),
        "aspect": found.size[0] / found.size[1],
        "aspect_range": found.aspect_range,
        "reliable": found.is_reliable,
    }
    lines = (f"{name}: {json.dumps(value)}" for name, value in fields.items())
    print(json.dumps(fields) if as_json else "\n".join(lines))
    if not found.is_reliable:
        print_message(f"{photo}: {calibration_warning(found, length, width)}")
