"""Fitted curves as users hold them: the model, its file and its picture."""
