"""From histograms to points whose distances match: metric MDS."""
