"""The SQLite index. All SQL lives here."""
