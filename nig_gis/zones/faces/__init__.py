"""From a layer's rows to its faces."""
