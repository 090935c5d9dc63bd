"""From traced light to a photo's pixels: exposure, denoising and a camera's tone curve."""

import cv2
import numpy as np

from epviewer.geometry.arrays import Bools, Floats, Pixels
from epviewer.render.tracing import MIN_ALBEDO, RenderBuffers

MAX_RADIANCE = 4.0  # times white. More is the glint of one lucky path, which no filter would hide.
MIN_LEVEL_NORMAL_Z = 0.9999  # the least upward part of a level surface's normal
MAX_CAUSTIC = 1.35  # times the light round about. On a level surface, more is a lucky path too.
MIDDLE_GREY = 0.25
MAX_LIFT = 1.6  # a picture that is darker than this is lifted by up to that
NEUTRAL_ALBEDO = 0.5  # stands in for a missing albedo
FILTER_STRIDES = 1, 2, 4  # pixels, of the filter's passes
NORMAL_SPREAD = 0.25
ALBEDO_SPREAD = 0.25
LIGHT_SPREAD = 0.9  # in logs, at one sample a pixel


def postprocess(traced: RenderBuffers, rng: np.random.Generator) -> Pixels:
    # Glass has no albedo.
    dull = cv2.transform(traced.albedo, np.ones((1, 3)))[..., None] > MIN_ALBEDO
    # The room has none either. The mean normal's length tells how much of a pixel is not the room.
    room = 1 - np.sqrt(np.einsum("ijk,ijk->ij", traced.normals, traced.normals))[..., None]
    albedo = np.where(dull, traced.albedo + NEUTRAL_ALBEDO * room, NEUTRAL_ALBEDO).clip(
        MIN_ALBEDO, 1
    )
    white = _white(traced.radiance[::8, ::8], albedo[::8, ::8], dull[::8, ::8, 0])
    gain = (rng.uniform(0.85, 1.2) / white).astype(np.float32)
    light = np.minimum(traced.radiance * gain, MAX_RADIANCE) / albedo
    level = dull & (traced.normals[..., 2:] > MIN_LEVEL_NORMAL_Z)
    np.minimum(light, MAX_CAUSTIC * cv2.medianBlur(light, 5), out=light, where=level)
    guides = np.dstack([traced.normals / NORMAL_SPREAD, np.sqrt(albedo) / ALBEDO_SPREAD])
    # Paths through glass vary so much more that its pixels gain less from their number.
    spread = LIGHT_SPREAD / (traced.sample_counts.min() * traced.sample_counts) ** 0.25
    for number, stride in enumerate(FILTER_STRIDES):
        light = _smoothed(light, guides, stride, spread / 1.5**number)
    return _encoded(np.asarray(cv2.GaussianBlur(light * albedo, (3, 3), 0.45)))


def _white(radiance: Floats, albedo: Floats, dull: Bools) -> Floats:
    """About what a well-lit white surface gives, with a part of the light's cast left in."""
    light = (radiance / albedo)[dull].reshape(-1, 3)
    colour = np.median(light, axis=0)
    bright = np.quantile(light.mean(axis=1), 0.7)
    lift = np.clip((MIDDLE_GREY * bright / radiance.mean()) ** 0.4, 1, MAX_LIFT)
    return np.asarray(bright / lift * (colour / colour.mean()) ** 0.4)


def _smoothed(light: Floats, guides: Floats, stride: int, spread: Floats) -> Floats:
    """One pass of an à-trous filter that stops at edges. Textures were divided out before."""
    level = np.log(cv2.GaussianBlur(cv2.transform(light, np.ones((1, 3))), (5, 5), 0.9) + 0.05)
    total = light.copy()
    weights = np.ones(light.shape[:2], np.float32)
    ahead = slice(stride, None)
    behind = slice(None, -stride)
    every = slice(None)
    for here, there in (
        ((ahead, every), (behind, every)),
        ((every, ahead), (every, behind)),
        ((ahead, ahead), (behind, behind)),
        ((ahead, behind), (behind, ahead)),
    ):
        apart = guides[here] - guides[there]
        brighter = (level[here] - level[there]) / spread[here]
        weight = 0.7 * np.exp(-0.5 * (np.einsum("ijk,ijk->ij", apart, apart) + brighter**2))
        for to, source in ((here, there), (there, here)):
            total[to] += weight[..., None] * light[source]
            weights[to] += weight
    return np.asarray(total / weights[..., None])


def _encoded(linear: Floats) -> Pixels:
    """Highlights roll off, and then comes sRGB's curve."""
    rolled = linear / np.cbrt(1 + linear * linear * linear)
    curved = np.where(rolled < 0.0031308, 12.92 * rolled, 1.055 * rolled ** (1 / 2.4) - 0.055)
    return np.asarray((255 * curved + 0.5).clip(0, 255), np.uint8)
