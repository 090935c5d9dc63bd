"""Wood, cloth and tiles that repeat, and the light of a room. All are linear RGB.

A texture has the shape (TEXTURE_SIDE, TEXTURE_SIDE, 3).
"""

import cv2
import numpy as np
import scipy

from epviewer.geometry.arrays import Floats

TEXTURE_SIDE = 1024  # pixels
TEXTURE_PERIOD = 1.2  # metres
ENVIRONMENT_MAP_SHAPE = 384, 768  # rows from the zenith down, and columns
WOOD_COLOURS = (0.42, 0.23, 0.09), (0.2, 0.085, 0.03), (0.075, 0.032, 0.016), (0.3, 0.11, 0.04)
CLOTH_COLOURS = (
    (0.42, 0.04, 0.04),
    (0.06, 0.13, 0.32),
    (0.12, 0.25, 0.14),
    (0.6, 0.42, 0.12),
    (0.2, 0.21, 0.23),
    (0.45, 0.37, 0.27),
    (0.22, 0.36, 0.45),
)
LINEN_COLOUR = 0.68, 0.66, 0.6
WALL_COLOURS = (0.8, 0.76, 0.68), (0.72, 0.76, 0.78), (0.78, 0.66, 0.52), (0.66, 0.72, 0.62)
GROUT_WIDTH = 5  # pixels
DAYLIGHT_PROBABILITY = 0.65


def _noise(rng: np.random.Generator, x_scale: float, y_scale: float) -> Floats:
    """A square of noise that repeats, has unit variance, and is smooth over so many pixels."""
    y_frequencies = np.fft.fftfreq(TEXTURE_SIDE)[:, None] * y_scale
    x_frequencies = np.fft.rfftfreq(TEXTURE_SIDE) * x_scale
    low_pass = np.exp(-20 * (y_frequencies**2 + x_frequencies**2)).astype(np.float32)
    spectrum = scipy.fft.rfft2(rng.standard_normal((TEXTURE_SIDE, TEXTURE_SIDE), np.float32))
    noise = scipy.fft.irfft2(spectrum * low_pass)
    return np.asarray(noise / noise.std())


def wood(rng: np.random.Generator) -> Floats:
    """A texture of planks along x."""
    rows = np.arange(TEXTURE_SIDE)
    plank_count = int(rng.choice([4, 8]))
    plank_of_row = rows * plank_count // TEXTURE_SIDE
    # Each plank takes its grain from another part of the noise.
    plank_offsets = rng.integers(TEXTURE_SIDE, size=plank_count)
    grain_rows = (rows + plank_offsets[plank_of_row]) % TEXTURE_SIDE
    ring_width = rng.uniform(9, 16)
    growth_rings = rows[:, None] / ring_width + 1.3 * _noise(rng, 170, 22)[grain_rows]
    fibres = 0.07 * _noise(rng, 25, 0.6)
    streaks = 0.08 * _noise(rng, 200, 7)
    shade = -0.3 * (growth_rings % 1) ** 2 + fibres + streaks
    plank_shades = rng.normal(0.1, 0.1, plank_count)
    is_joint = rows % (TEXTURE_SIDE // plank_count) == 0
    shade += (plank_shades[plank_of_row] - is_joint * rng.uniform(0, 1.2))[:, None]
    return np.asarray(rng.choice(WOOD_COLOURS) * np.exp(shade[..., None] * [1, 1.15, 1.3]))


def cloth(rng: np.random.Generator) -> Floats:
    """A texture of cloth that is white, dyed, striped or checked."""
    phase = np.arange(TEXTURE_SIDE) * rng.choice([8, 16, 24]) / TEXTURE_SIDE % 1
    stripes = (phase < rng.choice([0.12, 0.5])) * rng.uniform(0.25, 0.5)
    # How much dye each pixel has, from 0 to 1. Plain dyed cloth is twice as likely as the others.
    patterns = 0.0, 1.0, 1.0, stripes[:, None], stripes[:, None] + stripes
    pattern = patterns[rng.integers(len(patterns))]
    dye = np.broadcast_to(pattern, (TEXTURE_SIDE, TEXTURE_SIDE))[..., None]
    weave = 0.03 * (_noise(rng, 5, 0.4) + _noise(rng, 0.4, 5)) + 0.025 * _noise(rng, 30, 50)
    colours = dye * rng.choice(CLOTH_COLOURS) + (1 - dye) * LINEN_COLOUR
    return np.asarray(colours * np.exp(weave[..., None]))


def tiles(rng: np.random.Generator) -> Floats:
    """A texture of square floor tiles."""
    count = int(rng.choice([2, 4]))  # along a side
    tile_indices, offsets = np.divmod(np.arange(TEXTURE_SIDE), TEXTURE_SIDE // count)
    tile_shades = rng.normal(0, 0.07, (count, count))
    shade = tile_shades[tile_indices][:, tile_indices] + 0.05 * _noise(rng, 14, 14)
    is_grout = offsets < GROUT_WIDTH
    shade -= 0.7 * (is_grout | is_grout[:, None])
    return np.asarray(rng.choice(WALL_COLOURS) * rng.uniform(0.2, 0.55) * np.exp(shade[..., None]))


def room_light(rng: np.random.Generator) -> Floats:
    """An environment map (rows, columns, 3): the light from walls, furniture, windows and lamps."""
    rows, columns = ENVIRONMENT_MAP_SHAPE
    wall = rng.choice(WALL_COLOURS) * rng.uniform(0.3, 0.55)
    light = np.empty((rows, columns, 3), np.float32)
    light[:] = wall * np.interp(np.arange(rows), [0, rows / 2, rows], [1, 0.9, 0.5])[:, None, None]

    def paint(low: float, high: float, width: float, colour: Floats) -> None:
        """Paint a rectangle at a random bearing. Its elevations and width are in degrees."""
        first_row = round(rows * (90 - high) / 180)
        last_row = round(rows * (90 - low) / 180)
        span = rng.integers(columns) + np.arange(round(width / 360 * columns))
        light[first_row:last_row, span % columns] = colour

    for _ in range(10):  # a piece of furniture, and a picture on the wall
        high = rng.uniform(-8, 22)
        paint(-60, high, rng.uniform(8, 30), rng.choice(WOOD_COLOURS) * rng.uniform(0.3, 1))
        low = rng.uniform(0, 14)
        paint(low, low + rng.uniform(5, 12), rng.uniform(5, 12), rng.choice(CLOTH_COLOURS) * 0.7)
    for _ in range(5):  # steel and glass need something dark overhead to show their shape
        low = rng.uniform(25, 70)
        paint(low, low + rng.uniform(8, 20), rng.uniform(30, 90), wall * rng.uniform(0.1, 0.5))
    is_day = rng.random() < DAYLIGHT_PROBABILITY
    for _ in range(rng.integers(1, 3)):  # windows
        daylight = np.array([0.92, 0.98, 1.08]) * (rng.uniform(9, 20) if is_day else 0.3)
        paint(rng.uniform(8, 20), rng.uniform(42, 58), rng.uniform(22, 42), daylight)
    for _ in range(rng.integers(1, 4)):  # lamps
        low = rng.uniform(42, 68)
        lamplight = np.array([1.1, 0.93, rng.uniform(0.62, 0.9)]) * (4 if is_day else 18)
        paint(low, low + 14, 14 / np.cos(np.radians(low + 7)), lamplight)
    return np.asarray(cv2.GaussianBlur(light, (0, 0), 1.2))
