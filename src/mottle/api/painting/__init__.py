"""What an interface for painting needs beside its toolkit: pictures, strokes, and their model."""
