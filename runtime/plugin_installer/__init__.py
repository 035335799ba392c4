"""Installs the gMSA credential plugin on a simulated Windows host, and removes it again."""
