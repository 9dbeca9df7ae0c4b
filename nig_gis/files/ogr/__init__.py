"""The formats that GDAL reads and writes for us."""
