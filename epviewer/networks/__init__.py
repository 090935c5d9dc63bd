"""The patch networks and their fitting. The only package that imports torch."""
