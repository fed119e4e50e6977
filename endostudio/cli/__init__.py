"""The `endostudio` command."""
