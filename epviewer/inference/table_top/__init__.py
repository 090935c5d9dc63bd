"""Finding a table's top: its outline in the photo, and then its shape on the plane."""
