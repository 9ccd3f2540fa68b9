"""How attention's weights are learned: from a hold-out, and from outcomes."""
