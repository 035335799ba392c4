"""The chart contract. Its scenarios, in scenarios/chart, are short stories over these parts.

- `rules` says what must hold.
- `subject` is the chart under check, `hosts` its nodes' files, and `writes` follows and stops whatever changes them.
- `values` chooses what to try for each value, and `renders` tries it.
"""
