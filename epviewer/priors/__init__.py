"""Parameters, densities and direct samplers: camera, table, attributed graph and field."""
