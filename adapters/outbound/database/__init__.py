"""The stores, on PostgreSQL and SQLite through SQLAlchemy Core."""
