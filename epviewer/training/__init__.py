"""The fitting stages that make a model folder."""
