"""Drafts from a model, for the window, `epviewer suggest` and Python alike."""
