"""What makes every form safe against a double click, a reload and a stale page."""
