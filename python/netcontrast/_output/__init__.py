"""Formats results as text, HTML and JSON data."""
