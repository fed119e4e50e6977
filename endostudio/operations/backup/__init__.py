"""Backing a site up, restoring it, and checking its files against its rows."""
