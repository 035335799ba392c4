"""Records what new containers write in some of their node's folders, and kills or holds them at a write."""
