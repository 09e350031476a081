"""From points to classes: fuzzy c-means."""
