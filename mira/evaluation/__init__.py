"""Offline evaluation: how well back ends and cycles predict ratings that they have not seen."""
