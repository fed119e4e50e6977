"""Only a person's privacy check makes a recording "de-identified". Until then it is "cleaned"."""

import ast
import re
from pathlib import Path

import click

import endostudio
from endostudio.cli.main import commands
from endostudio.workflows import redaction
from tests.workflows.support import clip

SOURCE = Path(endostudio.__file__).parent
CLAIM = re.compile(r"de.?identified|anonymi[sz]ed", re.IGNORECASE)


def shown_text(path):
    """Of Python, the strings, less the docstrings that stay out of the API's schema."""
    if path.suffix != ".py":
        return path.read_text()
    nodes = list(ast.walk(ast.parse(path.read_text())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    hidden = set() if "api" in path.parts else docstrings
    strings = (node for node in nodes if isinstance(node, ast.Constant) and node not in hidden)
    return "\n".join(str(node.value) for node in strings)


def help_of(command):
    context = click.Context(command)
    yield command.get_help(context)
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from help_of(command.get_command(context, name))


def test_one_page_alone_can_make_the_claim():
    suffixes = {".py", ".html", ".jinja", ".js", ".md", ".txt"}
    files = (path for path in SOURCE.rglob("*") if path.suffix in suffixes)
    mentions = (path for path in files if CLAIM.search(path.read_text()))
    claims = [str(path.relative_to(SOURCE)) for path in mentions if CLAIM.search(shown_text(path))]
    assert claims == ["ingest/templates/ingest/recording.html"]


def test_no_command_makes_the_claim():
    assert not [text for text in help_of(commands) if CLAIM.search(re.sub(r"-\s+", "-", text))]


def test_a_recording_is_de_identified_only_while_its_check_stands(hospital):
    recording = clip(hospital, confirmed=False)
    browser = hospital.browser(hospital.admin)

    def says_so():
        page = browser.get(hospital.url("recording", recording.pk)).text
        assert ("Needs the privacy check" in page) != bool(CLAIM.search(page))
        return bool(CLAIM.search(page))

    assert not says_so()
    uploads = browser.get(hospital.url("upload", hospital.project.pk)).text
    assert "Needs the privacy check" in uploads
    hospital.confirm(recording)
    assert says_so()
    redaction.add_cut(recording, 0, 1, hospital.admin)
    assert not says_so()
