"""The harness's own programs in pods."""
