"""The CSI contract.

- `contract` has its operations, `states` says which are possible when, and `points` where faults are injected.
- `target` is the driver under test. `volume`, `monitor` and the modules of single features act, and record facts.
- `rules` judges those facts.
"""
