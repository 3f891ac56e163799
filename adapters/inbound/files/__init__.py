"""The catalog, the recipients and the suppression list as files."""
