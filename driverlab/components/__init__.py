"""Components: their files, and deploying them."""
