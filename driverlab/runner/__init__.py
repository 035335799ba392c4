"""Running scenarios under pytest: choosing them, their environments, and their verdicts."""
