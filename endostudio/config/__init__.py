"""Settings, root URLs, and the processes that `endostudio serve` runs."""
