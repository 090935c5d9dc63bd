"""The default recipe's belief about a scene: which objects are real, and where on the table."""
