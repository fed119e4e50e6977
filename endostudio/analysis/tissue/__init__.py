"""Tissue patches: classes, heat maps and similar cases."""
