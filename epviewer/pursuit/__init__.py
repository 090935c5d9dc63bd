"""Entropy Pursuit on one photo: the step loop, the question policies, and a folder a recipe.

Start at `loop.Pursuit`. What other packages may know of a recipe is in `recipe_spec`.
"""
