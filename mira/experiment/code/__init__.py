"""The code that a run depends on: hashing it, and resetting what third parties' code remembers."""
