"""Estimates of the distance between the two groups' mean matrices, with their standard errors."""
