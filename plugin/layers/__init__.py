"""QGIS's layers on their way to the engine, and its results on their way to the map."""
