"""The CSI contract. Its scenarios, in scenarios/contract, are short stories over these parts.

- `rules` says what must hold, and `model` judges each answer by them.
- `life`, `lives`, `strikes` and `trials` are the operations; `sizes` and `copies` those of single features.
- `subject` is the driver under check, and `monitor` watches its calls.
"""
