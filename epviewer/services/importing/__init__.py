"""Bringing files of labels into a project."""
