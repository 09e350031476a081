"""Tables and outlines of regions and classes."""
