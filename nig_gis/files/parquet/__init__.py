"""GeoParquet, in one file or in a folder of parts, read and written by pyarrow alone."""
