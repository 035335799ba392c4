"""The developers' tasks. They are not part of the wheel."""
