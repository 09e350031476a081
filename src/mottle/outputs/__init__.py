"""The files and pictures that a result can be saved as."""
