"""Stands between a CSI driver and its callers: records each call, and holds or spoils the chosen ones."""
