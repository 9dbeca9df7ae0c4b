"""What can be asked of zones: points, polygons and locations."""
