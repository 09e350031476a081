"""Pictures of an image and its result, as 8-bit RGB arrays."""
