"""The dissertation recipe: CatNet, ScaleNet and TableNet, with the field as the prior."""
