"""Masks: a PNG of instances and one of classes for each photo."""
