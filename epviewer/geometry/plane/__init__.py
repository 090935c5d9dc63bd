"""One estimator of a photo's camera and its table's plane, from whatever evidence there is.

`calibration.calibrate` is the entry, and `evidence` has what it takes. Each kind of evidence
becomes `terms` of one likelihood over the parameters of `model`. `search` finds where to start,
`solver` fits a Gaussian from each start, and their mixture is the `posterior`.
"""
