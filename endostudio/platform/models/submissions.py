from django.db import models


class Submission(models.Model):
    """The last thing that one form on one page did.

    It is no tenant's row, as forms also sign people in. Nothing in it can be read or guessed
    without the form's key, which only the page has.
    """

    form_digest = models.CharField(max_length=64, primary_key=True)
    content_digest = models.CharField(max_length=64)
    started_at = models.DateTimeField(db_index=True)
    is_finished = models.BooleanField(default=False)
    sealed_outcome = models.TextField(blank=True, default="")

    def __str__(self) -> str:
        return f"Submission of {self.started_at}"
