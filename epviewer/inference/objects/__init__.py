"""The posterior of the default recipe: things with continuous boxes, a table and a camera."""
