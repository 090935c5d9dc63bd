"""What every writer shares: names, copies of photos, and replacing a folder."""
