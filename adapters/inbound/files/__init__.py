"""The catalog and the recipients as files."""
