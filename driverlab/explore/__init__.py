"""The search: choosing plans, shrinking those that fail, and reporting. It is handed a way to run a plan."""
