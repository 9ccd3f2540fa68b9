"""The files of a run folder: where they go, how they are written, and how they are checked."""
