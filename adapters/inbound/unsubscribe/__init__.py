"""The public page behind the unsubscribe link of a mail."""
