"""The dissertation's networks: a frozen trunk under CatNet, ScaleNet and TableNet."""
