"""Annotation formats, in and out. See docs/formats.md."""

from endostudio.vision.formats.export import FORMATS, Format, format_named, write_dataset
from endostudio.vision.formats.geometry import transformed
from endostudio.vision.formats.model import Label, LabelKind, Sample, Split
from endostudio.vision.formats.notes import Note
from endostudio.vision.formats.sinks import FolderSink, Sink, ZipSink

__all__ = [
    "FORMATS",
    "FolderSink",
    "Format",
    "Label",
    "LabelKind",
    "Note",
    "Sample",
    "Sink",
    "Split",
    "ZipSink",
    "format_named",
    "transformed",
    "write_dataset",
]
