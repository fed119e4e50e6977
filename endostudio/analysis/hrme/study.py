"""Biopsies with their verdicts, and the groups of patients that a report keeps apart."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from endostudio.analysis.hrme.models import VERDICT_NAMES, Biopsy, Result
from endostudio.analysis.hrme.selectors import chosen_results, outdated
from endostudio.platform.models import Project, Split
from endostudio.vision import hrme
from endostudio.vision.hrme import Verdict


@dataclass(frozen=True)
class Case:
    biopsy: Biopsy
    results: list[Result]
    is_waiting: bool
    """On an image that may be its worst, so it has no verdict meanwhile."""

    @property
    def verdict(self) -> Verdict | None:
        return self._worst(result.verdict for result in self.results)

    @property
    def nd_verdict(self) -> Verdict | None:
        return self._worst(result.nd_verdict for result in self.results)

    @property
    def verdict_name(self) -> str:
        return VERDICT_NAMES.get(self.verdict or "", "")

    @property
    def why_no_verdict(self) -> str:
        if self.is_waiting:
            return "An image is not measured yet"
        if all(result.problem for result in self.results):
            return "No image could be measured"
        return "" if self.verdict else "No calibration"

    def _worst(self, verdicts: Iterable[str]) -> Verdict | None:
        given = [Verdict(verdict) for verdict in verdicts if verdict]
        return hrme.worst_confident(given) if given and not self.is_waiting else None


def cases_of(project: Project, biopsies: Iterable[Biopsy] | None = None) -> list[Case]:
    wanted = list(project.biopsies.select_related("patient") if biopsies is None else biopsies)
    behind = set(outdated(project).values_list("pk", flat=True))
    results = defaultdict(list)
    for result in chosen_results().filter(biopsy__in=wanted):
        results[result.biopsy_id].append(result)
    return [
        Case(biopsy, own, any(one.pk in behind or not one.sha256 for one in own))
        for biopsy in wanted
        for own in [results[biopsy.pk]]
    ]


@dataclass(frozen=True)
class Group:
    name: str
    title: str
    caution: str
    cases: list[Case]

    @property
    def patients(self) -> int:
        return len({case.biopsy.patient_id for case in self.cases})

    @property
    def study(self) -> hrme.Study:
        said = ((case.biopsy.truth, case.nd_verdict, case.verdict) for case in self.cases)
        return hrme.study([hrme.BiopsyResult(a, b, c) for a, b, c in said if a and b and c])


@dataclass(frozen=True)
class Report:
    groups: list[Group]
    left_out: dict[str, int]
    """Biopsies, by reason."""


def report_on(project: Project) -> Report:
    # Of every version: cut-offs entered after a fit have seen those patients too.
    seen = {pk for ids in project.calibrations.values_list("fitted_on", flat=True) for pk in ids}
    left_out: Counter[str] = Counter()
    fitted: list[Case] = []
    others: list[Case] = []
    for case in cases_of(project):
        if reason := case.why_no_verdict if case.biopsy.histology else "No histology yet":
            left_out[reason] += 1
        else:
            (fitted if case.biopsy.patient_id in seen else others).append(case)
    test = [case for case in others if case.biopsy.patient.split == Split.TEST]
    groups = [
        Group("others", "Patients that no calibration was fitted on", "", others),
        Group(
            "test", "Of those, the test patients", "No model was trained or chosen on them.", test
        ),
        Group(
            "fitted",
            "Patients that a calibration was fitted on",
            "These figures are optimistic. Do not report them as performance.",
            fitted,
        ),
    ]
    return Report([group for group in groups if group.cases], dict(left_out))
