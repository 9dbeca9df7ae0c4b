"""What can be asked of zones: probabilities, classes, polygons and statistics."""
