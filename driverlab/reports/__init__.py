"""What a run leaves behind: results, histories and evidence."""
