"""From a description to a place: words, grammar, landmarks, meanings, and the answer."""
