"""An authenticator app, a sign-in by password, and a real OpenID Connect provider on loopback."""

import base64
import io
import time
from contextlib import contextmanager
from unittest.mock import patch

import requests
from allauth.mfa.totp.internal.auth import TOTP
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor import totp
from django.core.management import call_command
from django.test import Client

from tests.support.hospital import PASSWORD

SECRET = "JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP"


def code(secret=SECRET, steps_ahead=0):
    """From another implementation than the one that checks it."""
    app = totp.TOTP(base64.b32decode(secret), 6, SHA1(), 30)
    return app.generate(time.time() + 30 * steps_ahead).decode()


def give_app(member):
    TOTP.activate(member.user, SECRET)


def signed_in(member, password=PASSWORD):
    client = Client()
    client.post("/sign-in/", {"login": member.user.email, "password": password})
    return client


def confirmed(member):
    """Signed in, and past the question that guards changes to the sign-in."""
    client = signed_in(member)
    client.post("/confirm/", {"password": PASSWORD})
    return client


@contextmanager
def running_provider():
    from oidc_provider_mock import run_server_in_thread

    with run_server_in_thread(require_client_registration=True) as server:
        yield f"http://localhost:{server.server_port}"


def connect(hospital, issuer, site="http://testserver"):
    """What the hospital's IT does at the provider, and then the operator here."""
    slug = hospital.institution.slug
    wanted = {
        "redirect_uris": [f"{site}/sign-in/hospital/{slug}/done/"],
        "token_endpoint_auth_method": "client_secret_basic",
    }
    client = requests.post(f"{issuer}/oauth2/clients", json=wanted).json()
    with patch("sys.stdin", io.StringIO(client["client_secret"] + "\n")):
        options = ("--issuer", issuer, f"--client-id={client['client_id']}")
        call_command("identity_provider", slug, *options, stdout=io.StringIO())
