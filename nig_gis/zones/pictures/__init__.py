"""Zones and locations, drawn by matplotlib or on a web map."""
