"""Ways to make a slate of the winners."""
