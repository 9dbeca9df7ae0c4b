"""Networks that fit one ring at a time."""
