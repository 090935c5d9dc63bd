"""Label photos of tables, and watch Entropy Pursuit find the tableware in them."""
