"""The `existing` provider: the user's own cluster, in which driverlab touches only what it made."""
