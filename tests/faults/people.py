"""Clients that go on through a fault, as the editor and the upload page do."""

import base64
import threading
from collections import Counter
from http.client import HTTPConnection, HTTPException
from itertools import cycle
from urllib.parse import urlsplit

import requests

from tests.support.processes import wait_until
from tests.support.saves import Save

TUS = {"Tus-Resumable": "1.0.0", "Content-Type": "application/offset+octet-stream"}
NO_ANSWER, TRY_AGAIN = 0, 503


class Annotator(threading.Thread):
    """Saves without a break. Every third sitting stays a draft."""

    def __init__(self, api, rows):
        super().__init__(daemon=True)
        self.api, self.rows, self.done = api, rows, threading.Event()
        self.acknowledged, self.statuses = [], Counter()

    def run(self):
        drawing = tuple(self.rows.size), self.rows.label
        for frame, submits in zip(cycle(self.rows.to_draw_on), cycle([True, True, False])):
            draft = Save(frame, *drawing, base_version=self._version_on(frame))
            for save in (draft, draft.then_submitted()) if submits else (draft,):
                self._until_answered("POST", save.path, **save.body)
                self.acknowledged.append(save)
            if self.done.is_set():
                return

    def _version_on(self, frame):
        return self._until_answered("GET", f"editor/{frame}/").json()["version"]

    def _until_answered(self, *call, **body):
        def attempt():
            try:
                response = self.api.request(*call, **body)
            except requests.RequestException:
                self.statuses[NO_ANSWER] += 1
                return None
            self.statuses[response.status_code] += 1
            return response if response.ok else None

        return wait_until(attempt, 120)

    def saves_again(self):
        so_far = len(self.acknowledged)
        wait_until(lambda: len(self.acknowledged) > so_far, 120)


class Upload:
    def __init__(self, api, rows, content):
        self.content, self.headers, self.statuses = content, api.headers | TUS, Counter()
        owner = {"project": str(rows.project), "patient": "P-7"}
        pairs = [f"{key} {base64.b64encode(owner[key].encode()).decode()}" for key in owner]
        about = {"Upload-Length": str(len(content)), "Upload-Metadata": ",".join(pairs)}
        created = requests.post(f"{api.root}uploads/", headers=self.headers | about)
        assert created.status_code == 201, created.text
        self.id, self.url, self.acknowledged = created.json()["id"], created.headers["Location"], 0

    def send(self, stop=None):
        """Resumes from the server's offset, which must cover all that it has acknowledged."""
        offset = int(requests.head(self.url, headers=self.headers).headers["Upload-Offset"])
        assert offset >= self.acknowledged
        if piece := self.content[offset:stop]:
            headers = self.headers | {"Upload-Offset": str(offset)}
            response = requests.patch(self.url, piece, headers=headers)
            assert response.status_code == 204, response.text
            self.acknowledged = int(response.headers["Upload-Offset"])

    def begin_piece(self, size):
        """Sends half of a request. Gives a function that sends the rest."""
        address, start = urlsplit(self.url), self.acknowledged
        piece, line = self.content[start : start + size], HTTPConnection(address.netloc, timeout=90)
        position = {"Upload-Offset": str(start), "Content-Length": str(size)}
        line.request("PATCH", address.path, piece[: size // 2], self.headers | position)

        def finish():
            try:
                line.send(piece[size // 2 :])
                status = line.getresponse().status
            except (OSError, HTTPException):
                status = NO_ANSWER
            line.close()
            self.statuses[status] += 1
            if status == 204:
                self.acknowledged = start + size

        return finish
