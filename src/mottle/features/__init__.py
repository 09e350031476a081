"""From pixels to local histograms."""
