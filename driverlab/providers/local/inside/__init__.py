"""The first processes of an environment and of its nodes. They import only the standard library, to start fast."""
