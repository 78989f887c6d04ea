"""A CSV, TSV or JSON Lines file -> a message and a label for each row."""
