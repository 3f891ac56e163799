"""What the web server answers to programs."""
