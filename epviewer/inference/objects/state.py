"""The arrays that the chain of objects works on. Image positions are in the unit square.

An object here is a hypothesis that explains sightings: a real object or a look-alike. Its
objectness is the log odds that it is real, and takes the values of a small grid.
"""

from typing import NamedTuple

from epviewer.geometry.arrays import Bools, Floats, Ints

# An object is a row. Its box may run out of the photo. Whether it is real and its objectness are
# summed out. From OBJECTNESS_START on comes the probability of each value of objectness, given its
# sightings.
CATEGORY, X0, Y0, X1, Y1, P_REAL_BY_APPEARANCE, OBJECTNESS_START = range(7)
# The columns of `category_parameters`. The last four describe the log size and log aspect of a box.
OBJECTS_PER_PHOTO, SIZE_MEAN, SIZE_DEVIATION, ASPECT_MEAN, ASPECT_DEVIATION = range(5)
CLUTTER = -1  # the assignment of a sighting that no object explains
BOX_ERROR_DOF = 4  # degrees of freedom of the t distribution of a sighting's four edges


class ObjectConstants(NamedTuple):
    """What is fixed for a photo."""

    photo_box: Floats
    category_parameters: Floats  # (categories, 5)
    objectness_prior: Floats  # (categories, objectness)
    real_probabilities: Floats  # the probability of being real, by objectness
    miss_probabilities: Floats  # (categories, visibilities, objectness)


class Observations(NamedTuple):
    """The answers so far. From `answer_indices` to `order`, there is one row a sighting."""

    patch_regions: Floats  # one for each answer, as from `build_patch_regions`
    # Where the sightings of each flat (answer, category) begin, and then where the last ones end.
    sighting_starts: Ints
    answer_indices: Ints
    categories: Ints
    boxes: Floats
    scores: Floats
    cut: Bools  # truncated by an edge of the patch
    error_scales: Floats  # the scale of an edge's error, as a fraction of the box's side
    # (sightings, visibilities, objectness): the density of its score over the clutter's intensity.
    likelihood_ratios: Floats
    order: Ints  # the sightings that a sweep visits, the best first


class ObjectChainState(NamedTuple):
    """Where one chain stands. Kernels change its arrays in place."""

    objects: Floats  # the first `object_count[0]` rows are in use
    object_count: Ints
    assignments: Ints  # the row of the object that explains each sighting, or CLUTTER
