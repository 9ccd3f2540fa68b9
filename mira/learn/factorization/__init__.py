"""Matrix factorization: factors, their trainer, and sampled non-clicks."""
