"""The work of `nig-gis smooth`."""
