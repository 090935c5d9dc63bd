"""The arrays that the chain of objects works on. Image positions are in the unit square.

An object here is a hypothesis that explains sightings: a real object or a look-alike. Its
objectness is the log odds that it is real, and takes the values of a small grid.
"""

from typing import NamedTuple

from epviewer.geometry.arrays import Bools, Floats, Ints

# An object is a row. Its box may run out of the photo. Whether it is real, whether it is on the
# table, and its objectness are summed out. From OBJECTNESS_START on comes the probability of each
# value of objectness, given its sightings.
CATEGORY, X0, Y0, X1, Y1, P_REAL_BY_APPEARANCE, OBJECTNESS_START = range(7)
# A pose is the camera's parameters, as in `priors.camera`, and then these of the table.
POSE_LENGTH, POSE_WIDTH, POSE_IS_ROUND = range(9, 12)
POSE_FREE, POSE_SCALE_ONLY, POSE_FIXED = range(3)  # how much of the pose is unknown
# The columns of `category_parameters`. The first four are `PhotoConstants.category_sizes`, and the
# last four describe the log size and log aspect of a box that is off the table.
HALF_LENGTH, HALF_WIDTH, HEIGHT, SIZE_SPREAD, OBJECTS_PER_PHOTO = range(5)
SIZE_MEAN, SIZE_DEVIATION, ASPECT_MEAN, ASPECT_DEVIATION = range(5, 9)
# Rows 0 to 2 of a projection are the camera's matrix. Rows 3 to 5 hold the inverse of its
# homography, and these two entries of their last column are used too.
PROJECTION_SHAPE = (6, 4)
INVERSE_DETERMINANT = (3, 3)  # of the homography, as an absolute value
VISIBLE_TABLE_AREA = (4, 3)  # square metres of table in the photo
# The columns of `table_sightings`: the patch's region, the table's box in it, and a weight.
TABLE_BOX_START = 4
TABLE_SIGHTING_WEIGHT = 8
CLUTTER = -1  # the assignment of a sighting that no object explains

# The fractions of real objects and of look-alikes that are on the table.
REAL_ON_TABLE_SHARE = 0.8
LOOK_ALIKE_ON_TABLE_SHARE = 0.5
BOX_ERROR_DOF = 4  # degrees of freedom of the t distribution of a sighting's four edges


class ObjectConstants(NamedTuple):
    """What is fixed for a photo."""

    photo_box: Floats
    category_parameters: Floats  # (categories, 9)
    objectness_prior: Floats  # (categories, objectness)
    real_probabilities: Floats  # the probability of being real, by objectness
    miss_probabilities: Floats  # (categories, visibilities, objectness)
    camera_prior: Floats  # as in `PhotoConstants`
    typical_table_side: float  # metres
    pose_freedom: int  # POSE_FREE, POSE_SCALE_ONLY or POSE_FIXED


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
    table_sightings: Floats  # (sightings of the table, 9)


class ObjectChainState(NamedTuple):
    """Where one chain stands. Kernels change its arrays in place."""

    objects: Floats  # the first `object_count[0]` rows are in use
    object_count: Ints
    assignments: Ints  # the row of the object that explains each sighting, or CLUTTER
    pose: Floats
    projection: Floats  # of PROJECTION_SHAPE, as `project_table` sets it for the pose
