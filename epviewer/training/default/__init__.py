"""The stages that make a model of the default recipe."""
