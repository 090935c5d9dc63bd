"""Bringing files of labels into a project.

`importer` runs the whole: `reading` finds the labels and their photos, `plan` works out the
changes, and `outcome` puts them into words.
"""
