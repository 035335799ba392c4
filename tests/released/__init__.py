"""What release bcdc301 offered and stored, as it was recorded there."""
