"""What several formats share: parsing, masks, and our own extension field."""
