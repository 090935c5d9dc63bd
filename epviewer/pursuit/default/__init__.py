"""The default recipe: sightings from pretrained detectors, explained by things on a table."""
