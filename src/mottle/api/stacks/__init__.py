"""Stacks: the slices of a volume, or the frames of a series, under one model."""
