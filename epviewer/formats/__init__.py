"""Reading and writing files: other tools' labels, and the results of pursuits."""
