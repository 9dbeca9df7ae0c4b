"""From a raster of classes or of scores to the polygons that curves are fitted to."""
