"""The admission contract. Its scenarios, in scenarios/admission, are short stories over these parts.

- `rules` says what must hold, and `answers` reads what the API server said.
- `subject` is the webhook under check, `registration` its configurations, and `servers` its pods.
- `samples` and `unusual` are the objects that it is sent.
- `traffic`, `effects`, `gaps` and `renewal` are the operations of single scenarios.
"""
