"""The admission contract.

- `contract` has its operations. `target` is the webhook, `registration` its configurations, and `servers` its pods.
- `mutations`, `fresh_setup`, `effects`, `traffic`, `watch_gaps` and `renewal` act, and record facts.
- `rules` judges those facts.
"""
