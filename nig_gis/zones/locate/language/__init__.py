"""From English to statements: its words, phrases, names and grammar."""
