"""Painting that serves a window and a file alike."""
