"""The options of each parameter that is a list: the engine's word, and what the user reads.

The first is the default. Saved models hold an option's position, so a new one goes at the end. The
plugin cannot import the engine, so a test compares these words with the command line's.
"""

CHOICES = {
    "NETWORK": {
        "outline": "any layer (recommended)",
        "circle": "each ring grown from a circle",
        "injective": "each ring by a small network (needs PyTorch)",
        "pre-aux": "the same, with a learned start curve (needs PyTorch)",
        "post-aux": "the same, with a learned finish (needs PyTorch)",
    },
    "INVALID": {"repair": "repair them, and say which", "error": "stop"},
    "CONNECTIVITY": {"4": "cells that share a side", "8": "also cells that touch at a corner"},
    "FACES": {"auto": "as a person would name them", "edges": "one for every edge"},
    "NORTH": {"true": "the pole", "grid": "the y axis of the CRS"},
    "TO": {
        "zones": "each polygon's inside, and its faces",
        "walls": "each wall, from both its sides",
    },
    "BANDS": {
        "auto": "walls for a layer without gaps, else faces up to 32 zones, else labels",
        "faces": "a probability band for each zone",
        "labels": "the likeliest zone, and its probability",
        "compass": "a probability band for each compass side",
        "walls": "the likeliest wall, inside polygons too, and its probability",
    },
    "BY": {
        "zone": "one for each zone",
        "compass": "one for each feature and compass side",
        "wall": "one for each wall, on both its sides",
    },
}
