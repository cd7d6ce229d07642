"""The public analysis functions and their result classes."""
