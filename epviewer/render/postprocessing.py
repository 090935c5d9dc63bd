"""From traced light to a photo's pixels: exposure, denoising and a camera's tone curve."""

import cv2
import numpy as np

from epviewer.geometry.arrays import Bools, Floats, Pixels
from epviewer.render.tracing import MIN_ALBEDO, RenderBuffers

MAX_RADIANCE = 4.0  # times white. More is the glint of one lucky path, which no filter would hide.
MIN_LEVEL_NORMAL_Z = 0.9999  # the least upward part of a level surface's normal
MAX_CAUSTIC = 1.35  # times the light round about. On a level surface, more is a lucky path too.
MIDDLE_GREY = 0.25
MAX_LIFT = 1.6  # times: the most by which a photo that is darker than MIDDLE_GREY is brightened
NEUTRAL_ALBEDO = 0.5  # stands in for a missing albedo
FILTER_STRIDES = 1, 2, 4  # pixels, of the filter's passes
# The filter mixes pixels whose normals, albedos and light differ by less than about these.
NORMAL_SPREAD = 0.25
ALBEDO_SPREAD = 0.25
LIGHT_SPREAD = 0.9  # in logs, at one sample a pixel


def postprocess(buffers: RenderBuffers, rng: np.random.Generator) -> Pixels:
    """A photo (rows, columns, 3) in 8-bit sRGB, from what the path tracer gave."""
    # Glass has no albedo.
    has_albedo = cv2.transform(buffers.albedo, np.ones((1, 3)))[..., None] > MIN_ALBEDO
    # The room has none either. The mean normal's length tells how much of a pixel is not the room.
    room_fraction = 1 - np.sqrt(_squared_lengths(buffers.normals))[..., None]
    albedo = np.where(has_albedo, buffers.albedo + NEUTRAL_ALBEDO * room_fraction, NEUTRAL_ALBEDO)
    albedo = albedo.clip(MIN_ALBEDO, 1)

    white = _white_point(buffers.radiance[::8, ::8], albedo[::8, ::8], has_albedo[::8, ::8, 0])
    gain = (rng.uniform(0.85, 1.2) / white).astype(np.float32)
    # Textures are divided out, so that only the light that falls on them is smoothed.
    light = np.minimum(buffers.radiance * gain, MAX_RADIANCE) / albedo
    is_level = has_albedo & (buffers.normals[..., 2:] > MIN_LEVEL_NORMAL_Z)
    np.minimum(light, MAX_CAUSTIC * cv2.medianBlur(light, 5), out=light, where=is_level)
    light = _denoise(light, albedo, buffers)
    return _tone_map(np.asarray(cv2.GaussianBlur(light * albedo, (3, 3), 0.45)))


def _white_point(radiance: Floats, albedo: Floats, has_albedo: Bools) -> Floats:
    """About the RGB that a well-lit white surface gives, with some of the light's cast left in."""
    light = (radiance / albedo)[has_albedo].reshape(-1, 3)
    colour = np.median(light, axis=0)
    brightness = np.quantile(light.mean(axis=1), 0.7)
    lift = np.clip((MIDDLE_GREY * brightness / radiance.mean()) ** 0.4, 1, MAX_LIFT)
    return np.asarray(brightness / lift * (colour / colour.mean()) ** 0.4)


def _denoise(light: Floats, albedo: Floats, buffers: RenderBuffers) -> Floats:
    """The light smoothed by an à-trous filter that stops at edges."""
    guides = np.dstack([buffers.normals / NORMAL_SPREAD, np.sqrt(albedo) / ALBEDO_SPREAD])
    # Paths through glass vary so much more that its pixels gain less from their number.
    spread = LIGHT_SPREAD / (buffers.sample_counts.min() * buffers.sample_counts) ** 0.25
    for index, stride in enumerate(FILTER_STRIDES):
        light = _filter_pass(light, guides, stride, spread / 1.5**index)
    return light


def _filter_pass(light: Floats, guides: Floats, stride: int, spread: Floats) -> Floats:
    """Each pixel mixed with the eight that are `stride` away, as far as they resemble it."""
    brightness = cv2.GaussianBlur(cv2.transform(light, np.ones((1, 3))), (5, 5), 0.9)
    log_brightness = np.log(brightness + 0.05)
    total = light.copy()
    weights = np.ones(light.shape[:2], np.float32)
    ahead = slice(stride, None)
    behind = slice(None, -stride)
    whole = slice(None)
    neighbour_pairs = (
        ((ahead, whole), (behind, whole)),  # vertical
        ((whole, ahead), (whole, behind)),  # horizontal
        ((ahead, ahead), (behind, behind)),  # the two diagonals
        ((ahead, behind), (behind, ahead)),
    )
    for here, there in neighbour_pairs:
        guide_difference = guides[here] - guides[there]
        light_difference = (log_brightness[here] - log_brightness[there]) / spread[here]
        weight = 0.7 * np.exp(-0.5 * (_squared_lengths(guide_difference) + light_difference**2))
        for target, source in ((here, there), (there, here)):
            total[target] += weight[..., None] * light[source]
            weights[target] += weight
    return np.asarray(total / weights[..., None])


def _squared_lengths(vectors: Floats) -> Floats:
    return np.asarray(np.einsum("ijk,ijk->ij", vectors, vectors))


def _tone_map(linear: Floats) -> Pixels:
    """8-bit values from linear light: highlights roll off, and then comes sRGB's curve."""
    rolled = linear / np.cbrt(1 + linear * linear * linear)
    curved = np.where(rolled < 0.0031308, 12.92 * rolled, 1.055 * rolled ** (1 / 2.4) - 0.055)
    return np.asarray((255 * curved + 0.5).clip(0, 255), np.uint8)
