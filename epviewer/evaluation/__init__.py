"""Scoring and comparing methods on labelled photos.

`trials` runs every method on a photo, `measures` matches their detections to its labels, and
`tables` sums up all the photos.
"""
