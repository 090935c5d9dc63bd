"""Synthetic photos of laid tables, with exact labels (section 3.2)."""
