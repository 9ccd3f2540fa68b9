"""How declarative memory and the workspace find similar users and candidate items."""
