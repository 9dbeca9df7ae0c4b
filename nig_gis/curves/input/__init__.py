"""From a layer's rows to flat paths, and what their edges say of the layer."""
