"""Turns a template and its variables into a subject, a text part and an HTML part."""
