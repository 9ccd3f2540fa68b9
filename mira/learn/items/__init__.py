"""How items relate to each other: by who rated them, and by genre."""
