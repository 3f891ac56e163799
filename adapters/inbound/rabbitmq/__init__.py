"""ItemTracker's requests, from RabbitMQ."""
