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
CLEAR = 0.975, 0.985, 0.98  # what each surface lets through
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

WallProfile = list[tuple[float, float]]  # shares of the greatest radius and of the height


def tumbler(height: float, rng: np.random.Generator) -> list[Mesh]:
    foot = rng.uniform(0.72, 0.97)
    wall = [(foot - 0.1, 0), (foot, 0.005), (foot, 0.06), (1, 0.95), (1, 1)]
    drinks = [WATER, WATER, BEER, COLA]
    return _glass(wall, rng.uniform(0.033, 0.042), height, 0.012 / height, drinks, rng)


def wine_glass(height: float, rng: np.random.Generator) -> list[Mesh]:
    neck = rng.uniform(0.38, 0.48)
    mouth = rng.uniform(0.72, 0.88)
    bowl = [(0.7, neck + 0.07), (1.08, neck + 0.23), (mouth + 0.05, 0.93), (mouth, 1)]
    radius = rng.uniform(0.036, 0.045)
    drinks = [RED_WINE, RED_WINE, WHITE_WINE, WATER]
    return _glass(_stem(0.85, neck) + bowl, radius, height, neck + 0.04, drinks, rng)


def goblet(height: float, rng: np.random.Generator) -> list[Mesh]:
    neck = rng.uniform(0.25, 0.35)
    bowl = [(0.75, neck + 0.08), (1.02, neck + 0.3), (0.96, 0.92), (0.93, 1)]
    radius = rng.uniform(0.036, 0.043)
    drinks = [WATER, RED_WINE, BEER]
    return _glass(_stem(0.85, neck) + bowl, radius, height, neck + 0.05, drinks, rng)


def flute(height: float, rng: np.random.Generator) -> list[Mesh]:
    neck = rng.uniform(0.36, 0.44)
    bowl = [(0.65, neck + 0.09), (1.04, neck + 0.3), (0.95, 0.93), (0.9, 1)]
    radius = rng.uniform(0.026, 0.03)
    return _glass(_stem(1.15, neck) + bowl, radius, height, neck + 0.06, [WHITE_WINE], rng)


def _stem(foot: float, neck: float) -> WallProfile:
    base = [(foot - 0.05, 0), (foot + 0.02, 0.004), (foot - 0.02, 0.014), (0.25, 0.03)]
    return [*base, (0.1, 0.07), (0.09, neck - 0.06), (0.14, neck)]


def _glass(
    wall: WallProfile,
    radius: float,
    height: float,
    bottom: float,
    drinks: Sequence[LinearColour],
    rng: np.random.Generator,
) -> list[Mesh]:
    """The hollow begins at the share `bottom` of the height."""
    filled = rng.uniform(0.35, 0.72) * (rng.random() < 0.7)
    level = bottom + filled * (1 - bottom)
    outer = round_corners(wall)
    marks = np.array([bottom - 0.002, bottom, level - 0.001, level + 0.001, level + 0.004])
    outer = np.vstack([outer, np.column_stack([np.interp(marks, *outer.T[::-1]), marks])])
    outer = outer[np.argsort(outer[:, 1], kind="stable")] * [radius, height]
    inner = (outer - [WALL_THICKNESS, 0])[outer[:, 1] > level * height][::-1]
    lip = (outer[-1, 0] - WALL_THICKNESS / 2, height + WALL_THICKNESS / 2)
    surface = inner[-1] * [[0.93, 1], [0, 1]]
    profile = np.vstack([(0, 0), outer, lip, inner, surface])
    wet = (profile[:, 1] >= bottom * height) & (profile[:, 1] <= (level + 0.002) * height)
    tints = np.where(
        wet[:, None, None] & (filled > 0), drinks[int(rng.integers(len(drinks)))], CLEAR
    )
    return [lathe(Material.GLASS, profile, tints)]


def wine_bottle(height: float, rng: np.random.Generator) -> list[Mesh]:
    shoulder, slope = [(0.62, 0.09), (0.47, 0.27)][rng.integers(2)]  # Bordeaux, Burgundy
    tints = [(0.04, 0.09, 0.03), (0.08, 0.02, 0.02), GREEN, (0.75, 0.8, 0.35)]
    radius = 0.038 * (height / 0.3) ** 0.5
    return _bottle(radius, height, shoulder, slope, 0.17, rng.choice(tints), rng)


def beer_bottle(height: float, rng: np.random.Generator) -> list[Mesh]:
    shoulder = rng.uniform(0.52, 0.6)
    slope = rng.uniform(0.14, 0.25)
    tint = [BROWN, BROWN, GREEN]
    return _bottle(rng.uniform(0.029, 0.033), height, shoulder, slope, 0.035, rng.choice(tint), rng)


def water_bottle(height: float, rng: np.random.Generator) -> list[Mesh]:
    shoulder = rng.uniform(0.62, 0.72)
    tint = rng.choice([WATER, BLUE, (0.45, 0.8, 0.5), COLA])
    radius = 0.033 * (height / 0.21) ** 0.6
    return _bottle(radius, height, shoulder, 0.88 - shoulder, 0.075, tint, rng)


def _bottle(
    radius: float,
    height: float,
    shoulder: float,
    slope: float,
    cap: float,
    tint: Floats,
    rng: np.random.Generator,
) -> list[Mesh]:
    """`shoulder`, `slope` and `cap` are shares of the height."""
    neck = 0.0135 / radius
    wall = [(0, 0), (0.85, 0), (1, 0.004), (1, 0.04), (1, shoulder - 0.04), (1, shoulder + 0.03)]
    wall += [(neck * 1.15, shoulder + slope), (neck, min(shoulder + slope + 0.06, 0.97))]
    body = round_corners([*wall, (neck, 0.985), (neck, 0.995), (0, 0.995)]) * [radius, height]
    low = height * (1 - cap)
    rim = max(np.interp(low, body[:, 1], body[:, 0]), 0.0135) + 0.0012
    top = [(rim, low), (rim, low + 0.002), (0.015, height - 0.002), (0.015, height), (0, height)]
    ink = rng.choice(INK_COLOURS)
    first = height * rng.uniform(0.12, 0.24)
    return [
        lathe(Material.GLASS, body, tint),
        lathe(Material.GLAZE, round_corners(top, 1), ink, LATHE_SEGMENTS // 2),
        _label(radius + 0.0004, first, height * (shoulder - rng.uniform(0.04, 0.1)), ink, rng),
    ]


def _label(radius: float, low: float, high: float, ink: Floats, rng: np.random.Generator) -> Mesh:
    """Borders, an emblem and lines of print, on the front and the back."""
    rows, columns = 36, 96
    up, across = np.meshgrid(np.linspace(0, 1, rows), np.arange(columns) * 2 / columns % 1 - 0.5)
    inked = (abs(up - 0.5) > rng.uniform(0.36, 0.46)) | (np.hypot(up - 0.66, across) < 0.12)
    letters = rng.random((columns, 1)) < 0.7
    for line, tall, long in ((0.42, 0.05, 0.3), (0.28, 0.02, 0.2), (0.2, 0.015, 0.24)):
        inked |= (abs(up - line) < tall) & (abs(across) < long) & rng.permutation(letters)
    colours = np.where(inked.T[..., None] ^ (rng.random() < 0.35), ink, rng.choice(PAPER_COLOURS))
    profile = np.column_stack([np.full(rows, radius), np.linspace(low, high, rows)])
    return lathe(Material.MATTE, profile, colours, columns)
