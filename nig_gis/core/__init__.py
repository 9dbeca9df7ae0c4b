"""What both jobs share."""
