"""The chart contract: operations in `contract` act through `target`, and `rules` judge what they record."""
