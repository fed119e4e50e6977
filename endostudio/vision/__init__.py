"""Image and video work in plain Python. Nothing here imports Django."""
