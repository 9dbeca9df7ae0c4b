"""The softmax, evaluated at points and on grids."""
