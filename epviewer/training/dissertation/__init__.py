"""The stages that make a model of the dissertation recipe."""
