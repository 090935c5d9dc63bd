"""The window and the figures. The only package that imports Qt."""
