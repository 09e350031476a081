"""Local features of pixels: colour, texture and histograms, and smoothing of them."""
