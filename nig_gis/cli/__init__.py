"""The command line. Modules here import heavy libraries inside functions, to keep --help quick."""

from nig_gis.cli.program import main

__all__ = ["main"]
