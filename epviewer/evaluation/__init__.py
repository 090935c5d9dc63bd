"""Scoring and comparing methods on labelled photos."""
