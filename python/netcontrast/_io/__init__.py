"""Converts user input to the source types that the Rust core reads."""
