"""The model file: its connection, its schema and migration, and `ModelStore`."""
