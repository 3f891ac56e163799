"""Status webhooks, in the Standard Webhooks format."""
