"""Synthetic photos of laid tables, with exact labels (section 3.2).

`scene_sampling` draws a scene, `tracing` and `postprocessing` make a photo of it, and
`annotation` labels it. The other modules build its parts.
"""
