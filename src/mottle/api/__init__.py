"""`segment`, `fit`, and the models and results that they return."""
