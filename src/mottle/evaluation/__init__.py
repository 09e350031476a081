"""Score a whole data set: find its files, read its truths, and report."""
