"""Dataset versions, export, import and sharing."""
