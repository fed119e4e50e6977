"""Institutions, members, projects, patients, jobs and media: what every other app stands on."""
