"""What is done to a layer before it is fitted: repair, `clean` and `min_area`."""
