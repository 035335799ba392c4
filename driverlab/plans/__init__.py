"""The engine: a plan is data, one executor runs it, and a contract's rules judge what it records."""
