"""Segment many files safely: find them, name their outputs, and remember what made each."""
