"""From superpixels to a hierarchy of connected regions."""
