"""Ties between users, and what travels along them."""
