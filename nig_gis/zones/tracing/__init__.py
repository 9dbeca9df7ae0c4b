"""Zones as polygons: borders traced on a quadtree, clipped to the layer and joined into rings."""
