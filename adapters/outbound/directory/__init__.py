"""Recipient directories that a service runs itself."""
