"""Microendoscopy: from images to benign, neoplastic, or take another image."""
