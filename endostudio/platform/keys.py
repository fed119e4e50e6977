"""Keys for invitations and API tokens. Only their digests are stored."""

import hashlib
import secrets


def new_key() -> str:
    return secrets.token_hex(24)


def digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
