"""The paths as a planar graph, and the checks that a drawing keeps it."""
