"""Where each recording stands, for the project's tab."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from endostudio.analysis.motility import selectors
from endostudio.annotation.models import Annotation, FrameState
from endostudio.ingest.models import Frame, Recording
from endostudio.platform.models import Member
from endostudio.vision.motility.queries import queries_on
from endostudio.vision.motility.readings import Reading
from endostudio.vision.motility.terms import Phase

Status = FrameState.Status

# The first that one of its picked frames is in.
WAITING = {
    Status.RETURNED: "Returned",
    Status.REVIEW: "To review",
    Status.OPEN: "Needs another expert",
    Status.EXCLUDED: "Excluded",
}


@dataclass(frozen=True)
class Standing:
    recording: Recording
    state: str
    tone: str
    agreed: Reading[Frame]
    has_draft: bool
    is_blind: bool

    @property
    def is_queried(self) -> bool:
        return bool(queries_on(self.agreed.poses))


def standings(
    recordings: Sequence[Recording], member: Member, terms: selectors.Terms
) -> Iterator[Standing]:
    answers, states = defaultdict(list), defaultdict(list)
    for answer in selectors.answers_in(*recordings):
        answers[answer.frame.recording_id].append(answer)
    for state in selectors.answered_states(*recordings):
        states[state.frame.recording_id].append(state)
    drafted = _drafted(recordings, member, terms)
    for recording in recordings:
        own = [one for one in answers[recording.pk] if one.author_id == member.pk]
        agreed = selectors.agreed_in(states[recording.pk], terms)
        statuses = _statuses(answers[recording.pk], states[recording.pk], terms)
        yield Standing(
            recording,
            *_state(recording, agreed, statuses),
            agreed,
            recording.pk in drafted,
            selectors.is_blind(member, selectors.reading_by(own, terms)),
        )


def _drafted(recordings: Sequence[Recording], member: Member, terms: selectors.Terms) -> set[int]:
    """Those with a picked frame whose draft would open. A frame given up does not count."""
    mine = selectors.answers_in(*recordings).filter(author=member)
    numbers = dict(mine.values_list("frame_id", "current__number"))
    phases = [str(pk) for pk, term in terms.items() if isinstance(term, Phase)]
    drafts = member.drafts.filter(frame__recording__in=recordings, is_correction=False)
    return {
        draft.frame.recording_id
        for draft in drafts.select_related("frame")
        if draft.base_version == numbers.get(draft.frame_id, 0)
        and any(label in phases for result in draft.results for label in _classes(result))
    }


def _classes(result: object) -> list[object]:
    """A draft is stored unchecked."""
    match result:
        case {"value": {"choices": list(choices)}}:
            return choices
    return []


def _statuses(
    answers: Sequence[Annotation], states: Sequence[FrameState], terms: selectors.Terms
) -> set[str]:
    picked = {one.frame_id for one in answers if selectors.reading_by([one], terms).frames}
    return {state.status for state in states if state.pk in picked}


def _state(recording: Recording, agreed: Reading[Frame], statuses: set[str]) -> tuple[str, str]:
    if not recording.is_confirmed:
        return "Privacy check", "warn"
    if not agreed.flaw:
        return "Complete", "good"
    if not statuses:
        return "Not started", ""
    waiting = (name for status, name in WAITING.items() if status in statuses)
    return next(waiting, agreed.flaw), "warn"
