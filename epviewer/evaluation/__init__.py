"""Scoring and comparing sources of detections on labelled photos.

`trials` runs every method on a photo. `judging` holds each source against its labels, with
`measures` for boxes, `outline_measures` for outlines and tops, and `errors` for what went wrong.
`tables` and `summary` sum up all the photos as `rows`. `report` and `error_wording` put the results
into words.
"""
