"""The attributed graph as a density: its chain, and learning it from labels."""
