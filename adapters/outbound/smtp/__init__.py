"""Sending mail over pooled, pipelined SMTP connections."""
