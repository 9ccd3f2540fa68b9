"""Running the units of a scenario into a run folder."""
