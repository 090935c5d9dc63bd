"""Wood, cloth and tiles that repeat, and the light of a room. All are linear RGB."""

import cv2
import numpy as np
import scipy

from epviewer.geometry.arrays import Floats

TEXTURE_SIDE = 1024  # pixels
TEXTURE_PERIOD = 1.2  # metres
ENVIRONMENT_MAP_SHAPE = 384, 768  # rows from the zenith down, and columns
WOOD_COLOURS = (0.42, 0.23, 0.09), (0.2, 0.085, 0.03), (0.075, 0.032, 0.016), (0.3, 0.11, 0.04)
CLOTH_COLOURS = (
    *((0.42, 0.04, 0.04), (0.06, 0.13, 0.32), (0.12, 0.25, 0.14), (0.6, 0.42, 0.12)),
    *((0.2, 0.21, 0.23), (0.45, 0.37, 0.27), (0.22, 0.36, 0.45)),
)
LINEN_COLOUR = 0.68, 0.66, 0.6
WALL_COLOURS = (0.8, 0.76, 0.68), (0.72, 0.76, 0.78), (0.78, 0.66, 0.52), (0.66, 0.72, 0.62)


def _noise(rng: np.random.Generator, along: float, across: float) -> Floats:
    """It repeats, has unit variance, and is smooth over these numbers of pixels."""
    rows, columns = (
        np.fft.fftfreq(TEXTURE_SIDE)[:, None] * across,
        np.fft.rfftfreq(TEXTURE_SIDE) * along,
    )
    spectrum = scipy.fft.rfft2(rng.standard_normal((TEXTURE_SIDE, TEXTURE_SIDE), np.float32))
    field = scipy.fft.irfft2(spectrum * np.exp(-20 * (rows**2 + columns**2)).astype(np.float32))
    return np.asarray(field / field.std())


def wood(rng: np.random.Generator) -> Floats:
    """Planks along x."""
    rows = np.arange(TEXTURE_SIDE)
    planks = int(rng.choice([4, 8]))
    plank = rows * planks // TEXTURE_SIDE
    shifted = (rows + rng.integers(TEXTURE_SIDE, size=planks)[plank]) % TEXTURE_SIDE
    growth = rows[:, None] / rng.uniform(9, 16) + 1.3 * _noise(rng, 170, 22)[shifted]
    shade = -0.3 * (growth % 1) ** 2 + 0.07 * _noise(rng, 25, 0.6) + 0.08 * _noise(rng, 200, 7)
    joints = rows % (TEXTURE_SIDE // planks) == 0
    shade += (rng.normal(0.1, 0.1, planks)[plank] - joints * rng.uniform(0, 1.2))[:, None]
    return np.asarray(rng.choice(WOOD_COLOURS) * np.exp(shade[..., None] * [1, 1.15, 1.3]))


def cloth(rng: np.random.Generator) -> Floats:
    """White, dyed, striped or checked."""
    phase = np.arange(TEXTURE_SIDE) * rng.choice([8, 16, 24]) / TEXTURE_SIDE % 1
    stripes = (phase < rng.choice([0.12, 0.5])) * rng.uniform(0.25, 0.5)
    patterns = 0.0, 1.0, 1.0, stripes[:, None], stripes[:, None] + stripes
    dyed = np.broadcast_to(patterns[rng.integers(len(patterns))], (TEXTURE_SIDE, TEXTURE_SIDE))[
        ..., None
    ]
    weave = 0.03 * (_noise(rng, 5, 0.4) + _noise(rng, 0.4, 5)) + 0.025 * _noise(rng, 30, 50)
    return np.asarray(
        (dyed * rng.choice(CLOTH_COLOURS) + (1 - dyed) * LINEN_COLOUR) * np.exp(weave[..., None])
    )


def tiles(rng: np.random.Generator) -> Floats:
    count = int(rng.choice([2, 4]))
    which, within = np.divmod(np.arange(TEXTURE_SIDE), TEXTURE_SIDE // count)
    shade = rng.normal(0, 0.07, (count, count))[which][:, which] + 0.05 * _noise(rng, 14, 14)
    shade -= 0.7 * ((within < 5) | (within < 5)[:, None])
    return np.asarray(rng.choice(WALL_COLOURS) * rng.uniform(0.2, 0.55) * np.exp(shade[..., None]))


def room_light(rng: np.random.Generator) -> Floats:
    """What arrives from each direction: from walls, furniture, windows and lamps."""
    rows, columns = ENVIRONMENT_MAP_SHAPE
    wall = rng.choice(WALL_COLOURS) * rng.uniform(0.3, 0.55)
    light = np.empty((rows, columns, 3), np.float32)
    light[:] = wall * np.interp(np.arange(rows), [0, rows / 2, rows], [1, 0.9, 0.5])[:, None, None]

    def paint(low: float, high: float, wide: float, colour: Floats) -> None:
        """Elevations and width in degrees."""
        first, last = (round(rows * (90 - elevation) / 180) for elevation in (high, low))
        span = rng.integers(columns) + np.arange(round(wide / 360 * columns))
        light[first:last, span % columns] = colour

    for _ in range(10):
        paint(
            -60,
            rng.uniform(-8, 22),
            rng.uniform(8, 30),
            rng.choice(WOOD_COLOURS) * rng.uniform(0.3, 1),
        )
        low = rng.uniform(0, 14)
        paint(low, low + rng.uniform(5, 12), rng.uniform(5, 12), rng.choice(CLOTH_COLOURS) * 0.7)
    for _ in range(5):  # steel and glass need something dark overhead to show their shape
        low = rng.uniform(25, 70)
        paint(low, low + rng.uniform(8, 20), rng.uniform(30, 90), wall * rng.uniform(0.1, 0.5))
    day = rng.random() < 0.65
    for _ in range(rng.integers(1, 3)):
        daylight = np.array([0.92, 0.98, 1.08]) * (rng.uniform(9, 20) if day else 0.3)
        paint(rng.uniform(8, 20), rng.uniform(42, 58), rng.uniform(22, 42), daylight)
    for _ in range(rng.integers(1, 4)):
        low = rng.uniform(42, 68)
        lamp = np.array([1.1, 0.93, rng.uniform(0.62, 0.9)])
        paint(low, low + 14, 14 / np.cos(np.radians(low + 7)), lamp * (4 if day else 18))
    return np.asarray(cv2.GaussianBlur(light, (0, 0), 1.2))
