"""Estimating real users' tastes and rating styles, and cloning them."""
