"""Boxes, polygons, ellipses, cameras and annocells: pure functions of NumPy arrays."""
