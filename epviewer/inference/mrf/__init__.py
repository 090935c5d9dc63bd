"""The dissertation's sampler: a Markov random field over the table, with its camera."""
