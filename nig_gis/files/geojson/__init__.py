"""GeoJSON, read and written without GDAL."""
