"""Classes that are learned from the user's strokes."""
