"""Reading runs: their tables, summaries and traces."""
