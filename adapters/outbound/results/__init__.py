"""Results for producers, over RabbitMQ."""
