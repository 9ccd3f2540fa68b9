"""The Mesa model, the platform that serves it, and the world in which it runs."""
