"""One HTML file in which to explore a result. Its script and styles are under `assets/`."""
