"""The answer model of the default recipe: what a detector says about the objects in a patch."""
