"""The files that release bcdc301 stored, which must still open."""
