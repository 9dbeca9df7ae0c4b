"""What `nig-gis serve` answers: the questions of an interface whose user is still deciding."""
