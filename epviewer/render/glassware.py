"""Glasses and bottles. Each stands on the origin, and its sizes are in metres.

Glass and drink refract nearly alike, so a drink is part of the same solid, with a tinted surface.
"""

from collections.abc import Sequence

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.render.meshes import (
    LATHE_SEGMENTS,
    LinearColour,
    Material,
    Mesh,
    lathe,
    round_corners,
)

WALL_THICKNESS = 0.0016
NECK_RADIUS = 0.0135  # of a bottle
CAP_RADIUS = 0.015
FILLED_PROBABILITY = 0.7  # of a glass

# Tints: the light that each surface lets through.
CLEAR = (0.975, 0.985, 0.98)
WATER = (0.96, 0.98, 0.99)
RED_WINE = (0.42, 0.025, 0.05)
WHITE_WINE = (0.97, 0.91, 0.62)
BEER = (0.93, 0.62, 0.14)
COLA = (0.25, 0.1, 0.04)
GREEN = (0.2, 0.5, 0.16)
BROWN = (0.45, 0.2, 0.04)
BLUE = (0.7, 0.87, 0.97)

INK_COLOURS = (
    (0.4, 0.02, 0.02),
    (0.02, 0.02, 0.02),
    (0.02, 0.07, 0.3),
    (0.5, 0.33, 0.05),
    (0.03, 0.2, 0.07),
)
PAPER_COLOURS = (0.82, 0.8, 0.72), (0.85, 0.85, 0.85), (0.75, 0.62, 0.35)

WallProfile = list[tuple[float, float]]  # fractions of the greatest radius and of the height


def tumbler(height: float, rng: np.random.Generator) -> list[Mesh]:
    """A glass with a thick base and no stem."""
    foot = rng.uniform(0.72, 0.97)
    wall = [(foot - 0.1, 0), (foot, 0.005), (foot, 0.06), (1, 0.95), (1, 1)]
    radius = rng.uniform(0.033, 0.042)
    drinks = [WATER, WATER, BEER, COLA]
    return _glass(wall, radius, height, 0.012 / height, drinks, rng)


def wine_glass(height: float, rng: np.random.Generator) -> list[Mesh]:
    """A glass with a long stem and a bowl that narrows to its mouth."""
    stem_top = rng.uniform(0.38, 0.48)
    mouth = rng.uniform(0.72, 0.88)
    bowl = [(0.7, stem_top + 0.07), (1.08, stem_top + 0.23), (mouth + 0.05, 0.93), (mouth, 1)]
    radius = rng.uniform(0.036, 0.045)
    drinks = [RED_WINE, RED_WINE, WHITE_WINE, WATER]
    return _glass(_stem(0.85, stem_top) + bowl, radius, height, stem_top + 0.04, drinks, rng)


def goblet(height: float, rng: np.random.Generator) -> list[Mesh]:
    """A glass with a short stem and a wide mouth."""
    stem_top = rng.uniform(0.25, 0.35)
    bowl = [(0.75, stem_top + 0.08), (1.02, stem_top + 0.3), (0.96, 0.92), (0.93, 1)]
    radius = rng.uniform(0.036, 0.043)
    drinks = [WATER, RED_WINE, BEER]
    return _glass(_stem(0.85, stem_top) + bowl, radius, height, stem_top + 0.05, drinks, rng)


def flute(height: float, rng: np.random.Generator) -> list[Mesh]:
    """A glass with a long stem and a narrow bowl."""
    stem_top = rng.uniform(0.36, 0.44)
    bowl = [(0.65, stem_top + 0.09), (1.04, stem_top + 0.3), (0.95, 0.93), (0.9, 1)]
    radius = rng.uniform(0.026, 0.03)
    return _glass(_stem(1.15, stem_top) + bowl, radius, height, stem_top + 0.06, [WHITE_WINE], rng)


def _stem(foot: float, stem_top: float) -> WallProfile:
    return [
        (foot - 0.05, 0),
        (foot + 0.02, 0.004),
        (foot - 0.02, 0.014),
        (0.25, 0.03),
        (0.1, 0.07),
        (0.09, stem_top - 0.06),
        (0.14, stem_top),
    ]


def _glass(
    wall: WallProfile,
    radius: float,
    height: float,
    bottom: float,
    drinks: Sequence[LinearColour],
    rng: np.random.Generator,
) -> list[Mesh]:
    """A glass that is empty or has one of the drinks above the fraction `bottom` of its height."""
    fullness = rng.uniform(0.35, 0.72)
    if rng.random() >= FILLED_PROBABILITY:
        fullness = 0.0
    level = bottom + fullness * (1 - bottom)

    # Extra rings where the drink begins and ends keep the edges of its tint sharp.
    outer = round_corners(wall)
    ring_heights = np.array([bottom - 0.002, bottom, level - 0.001, level + 0.001, level + 0.004])
    ring_radii = np.interp(ring_heights, outer[:, 1], outer[:, 0])
    outer = np.vstack([outer, np.column_stack([ring_radii, ring_heights])])
    outer = outer[np.argsort(outer[:, 1], kind="stable")] * [radius, height]

    inner = (outer - [WALL_THICKNESS, 0])[outer[:, 1] > level * height][::-1]
    lip = (outer[-1, 0] - WALL_THICKNESS / 2, height + WALL_THICKNESS / 2)
    surface = inner[-1] * [[0.93, 1], [0, 1]]
    profile = np.vstack([(0, 0), outer, lip, inner, surface])

    is_wet = (profile[:, 1] >= bottom * height) & (profile[:, 1] <= (level + 0.002) * height)
    drink = drinks[int(rng.integers(len(drinks)))]
    tints = np.where(is_wet[:, None, None], drink if fullness > 0 else CLEAR, CLEAR)
    return [lathe(Material.GLASS, profile, tints)]


def wine_bottle(height: float, rng: np.random.Generator) -> list[Mesh]:
    """A Bordeaux or a Burgundy bottle, with a long foil."""
    bordeaux = (0.62, 0.09)
    burgundy = (0.47, 0.27)
    shoulder, slope = [bordeaux, burgundy][rng.integers(2)]
    tint = rng.choice([(0.04, 0.09, 0.03), (0.08, 0.02, 0.02), GREEN, (0.75, 0.8, 0.35)])
    radius = 0.038 * (height / 0.3) ** 0.5
    return _bottle(radius, height, tint, rng, shoulder=shoulder, slope=slope, cap=0.17)


def beer_bottle(height: float, rng: np.random.Generator) -> list[Mesh]:
    """A brown or green bottle, with a short cap."""
    shoulder = rng.uniform(0.52, 0.6)
    slope = rng.uniform(0.14, 0.25)
    radius = rng.uniform(0.029, 0.033)
    tint = rng.choice([BROWN, BROWN, GREEN])
    return _bottle(radius, height, tint, rng, shoulder=shoulder, slope=slope, cap=0.035)


def water_bottle(height: float, rng: np.random.Generator) -> list[Mesh]:
    """A bottle of water or of a soft drink, with a short neck."""
    shoulder = rng.uniform(0.62, 0.72)
    tint = rng.choice([WATER, BLUE, (0.45, 0.8, 0.5), COLA])
    radius = 0.033 * (height / 0.21) ** 0.6
    return _bottle(radius, height, tint, rng, shoulder=shoulder, slope=0.88 - shoulder, cap=0.075)


def _bottle(
    radius: float,
    height: float,
    tint: Floats,
    rng: np.random.Generator,
    *,
    shoulder: float,
    slope: float,
    cap: float,
) -> list[Mesh]:
    """A bottle's body, cap and label.

    In fractions of the height: it narrows from `shoulder` over `slope`, and its cap covers `cap`.
    """
    neck = NECK_RADIUS / radius
    wall: WallProfile = [
        (0, 0),
        (0.85, 0),
        (1, 0.004),
        (1, 0.04),
        (1, shoulder - 0.04),
        (1, shoulder + 0.03),
        (neck * 1.15, shoulder + slope),
        (neck, min(shoulder + slope + 0.06, 0.97)),
        (neck, 0.985),
        (neck, 0.995),
        (0, 0.995),
    ]
    body = round_corners(wall) * [radius, height]
    cap_z = height * (1 - cap)
    rim_radius = max(np.interp(cap_z, body[:, 1], body[:, 0]), NECK_RADIUS) + 0.0012
    cap_profile = [
        (rim_radius, cap_z),
        (rim_radius, cap_z + 0.002),
        (CAP_RADIUS, height - 0.002),
        (CAP_RADIUS, height),
        (0, height),
    ]
    ink = rng.choice(INK_COLOURS)
    label_low_z = height * rng.uniform(0.12, 0.24)
    label_high_z = height * (shoulder - rng.uniform(0.04, 0.1))
    return [
        lathe(Material.GLASS, body, tint),
        lathe(Material.GLAZE, round_corners(cap_profile, 1), ink, LATHE_SEGMENTS // 2),
        _label(radius + 0.0004, label_low_z, label_high_z, ink, rng),
    ]


def _label(
    radius: float, low_z: float, high_z: float, ink: Floats, rng: np.random.Generator
) -> Mesh:
    """A bottle's label: borders, an emblem and lines of print, on the front and the back."""
    rows, columns = 36, 96
    # On each face, y goes up from 0 to 1, and x across from -0.5 to 0.5.
    y, x = np.meshgrid(np.linspace(0, 1, rows), np.arange(columns) * 2 / columns % 1 - 0.5)
    borders = abs(y - 0.5) > rng.uniform(0.36, 0.46)
    emblem = np.hypot(y - 0.66, x) < 0.12
    inked = borders | emblem
    letters = rng.random((columns, 1)) < 0.7
    lines = (0.42, 0.05, 0.3), (0.28, 0.02, 0.2), (0.2, 0.015, 0.24)
    for line_y, half_height, half_width in lines:
        inked |= (abs(y - line_y) < half_height) & (abs(x) < half_width) & rng.permutation(letters)
    if rng.random() < 0.35:  # light print on a dark label
        inked = ~inked
    colours = np.where(inked.T[..., None], ink, rng.choice(PAPER_COLOURS))
    profile = np.column_stack([np.full(rows, radius), np.linspace(low_z, high_z, rows)])
    return lathe(Material.MATTE, profile, colours, columns)
