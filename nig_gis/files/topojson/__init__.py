"""TopoJSON, read and written without GDAL, which drops its null rows and collections."""
