from collections.abc import Callable, Iterable

from django.utils.crypto import salted_hmac

from endostudio.platform.models import Patient
from endostudio.vision.errors import BadInput
from endostudio.vision.intake import checked_pseudonym

BARRED = "The patient with this pseudonym was erased. An admin can allow it again, under Erasure."

# Each gives the digests of pseudonyms that may not come back.
bars: list[Callable[[], Iterable[str]]] = []


def digest_of(pseudonym: str) -> str:
    return salted_hmac("patient.bar", pseudonym.strip().lower(), algorithm="sha256").hexdigest()


def barred() -> Callable[[str], bool]:
    """A test that can be put to many pseudonyms."""
    digests = {digest for bar in bars for digest in bar()}
    return lambda pseudonym: bool(digests) and digest_of(pseudonym) in digests


def patient_called(pseudonym: str) -> Patient:
    """The patient with this pseudonym in any letter case, new if need be."""
    pseudonym = checked_pseudonym(pseudonym)
    if barred()(pseudonym):
        raise BadInput(BARRED)
    defaults = {"pseudonym": pseudonym}
    return Patient.objects.get_or_create(pseudonym__iexact=pseudonym, defaults=defaults)[0]
