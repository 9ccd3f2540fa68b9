"""Top-k lists, operations on rows of candidates, and the draw that breaks ties."""
