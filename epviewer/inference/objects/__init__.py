"""The posterior of the default recipe: objects with continuous boxes, a table and a camera."""
