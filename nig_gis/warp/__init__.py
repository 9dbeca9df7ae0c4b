"""The one-to-one B-spline layer, and stacks of them."""
