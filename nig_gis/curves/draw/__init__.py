"""From curves to vertices."""
