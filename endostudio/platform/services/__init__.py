"""Every write goes through here. Pages, the API, jobs and commands are thin callers."""
