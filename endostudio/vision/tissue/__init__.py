"""Square patches of mucosa, and what a classifier makes of them. See docs/tissue.md."""
