import re
from html import unescape

HIDDEN = re.compile(r'<input type="hidden" name="([^"]+)" value="([^"]*)"')


def go_ahead(client, question, **options):
    """Presses the button of a page that asks first."""
    assert "consequences" in (question.context or {}), "Nothing was asked."
    form = question.text.partition("<main")[2]
    fields = {}
    for name, value in HIDDEN.findall(form):
        fields.setdefault(name, []).append(unescape(value))
    return client.post(question.wsgi_request.get_full_path(), fields, **options)


def confirmed(client, url, data=None, **options):
    return go_ahead(client, client.post(url, data), **options)
