"""What a scenario can follow, what it can expect, and the judging of one against the other."""
