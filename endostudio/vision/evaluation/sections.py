"""A report is made of these. They hold numbers, so that a stored report can be drawn afresh."""

from typing import Literal

from pydantic import BaseModel


class Table(BaseModel):
    title: str = ""
    header: list[str]
    rows: list[list[str | int | float | None]]
    """Floats are shown to three places, and None as undefined."""


class Series(BaseModel):
    name: str
    x: list[float] = []
    y: list[float]


class Chart(BaseModel):
    """Lines have a series each. So do bars (one value) and boxes (all of a group's values)."""

    kind: Literal["lines", "bars", "boxes"]
    title: str
    x_label: str = ""
    y_label: str = ""
    series: list[Series]


class Section(BaseModel):
    title: str
    text: str = ""
    tables: list[Table] = []
    charts: list[Chart] = []
    per_patient: bool = False
    """It shows single patients or hospitals, so it stays behind when a model is published."""
