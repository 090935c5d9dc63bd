"""Plain frozen records, and the one image decoder."""
