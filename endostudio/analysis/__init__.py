"""Clinical screens, each an app of its own. Their results are for research use."""
