"""The default recipe: sightings from pretrained detectors, explained by objects on a table.

An "object" here is a hypothesis that explains sightings. It may be real, or only a look-alike.
"""
