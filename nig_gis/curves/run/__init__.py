"""The stages in order, and backing off where a promise would break."""
