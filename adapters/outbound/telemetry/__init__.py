"""Logs and traces over OTLP. It needs the `otel` extra, and is imported only when an endpoint is set."""
