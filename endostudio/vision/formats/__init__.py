"""Annotation formats, in and out. See docs/formats.md."""

from endostudio.vision.formats.export import FORMATS, Format, format_named, write_dataset
from endostudio.vision.formats.geometry import transformed
from endostudio.vision.formats.imported import Answer, ImportedImage, ImportedSet
from endostudio.vision.formats.importing import read_dataset
from endostudio.vision.formats.model import Label, LabelKind, Sample, Split
from endostudio.vision.formats.notes import Note
from endostudio.vision.formats.patients import PatientRule, patient_of, usual_patient_rule
from endostudio.vision.formats.readers.archive import ImportLimits
from endostudio.vision.formats.sinks import FolderSink, Sink, ZipSink

__all__ = [
    "FORMATS",
    "Answer",
    "FolderSink",
    "Format",
    "ImportLimits",
    "ImportedImage",
    "ImportedSet",
    "Label",
    "LabelKind",
    "Note",
    "PatientRule",
    "Sample",
    "Sink",
    "Split",
    "ZipSink",
    "format_named",
    "patient_of",
    "read_dataset",
    "transformed",
    "usual_patient_rule",
    "write_dataset",
]
