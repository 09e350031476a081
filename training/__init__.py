"""Rebuilds the weights in `mottle/regions/weights.npz`: `python -m training`."""
