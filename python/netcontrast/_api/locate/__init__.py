"""`locate`: the vertices, pairs, blocks and components that differ."""
