"""MIT's LabelMe XML."""
