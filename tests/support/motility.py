"""Larynges whose angles are known, and tables of simulated ones."""

import csv
import math

from endostudio.vision.motility.simulation import cohort
from endostudio.vision.motility.terms import Landmark, Phase


def pose(left, right, outer=100, apex=(100, 110), length=70):
    """With A at the bottom, and each fold so many degrees from the midline."""
    bearings = {"LV": left, "RV": -right, "LE": outer, "RE": -outer}
    points = {Landmark.A: apex}
    for name, degrees in bearings.items():
        turn = math.radians(degrees)
        points[Landmark[name]] = apex[0] + length * math.sin(turn), apex[1] - length * math.cos(turn)
    return points


def poses(left=(24, 12, 2), right=(20, 10, 1)):
    return {phase: pose(*folds) for phase, *folds in zip(Phase, left, right, strict=True)}


def write_points(file, preserved=12, fixation=9, seed=0, **options):
    columns = [f"{point.name.lower()}_{axis}" for point in Landmark for axis in "xy"]
    with file.open("w", newline="") as opened:
        writer = csv.writer(opened)
        writer.writerow(["patient", "phase", *columns, "diagnosis"])
        for number, (fixed, larynx) in enumerate(cohort(seed, preserved, fixation, **options)):
            for phase, points in larynx.items():
                values = [round(value, 1) for point in points.values() for value in point]
                writer.writerow([f"P{number}", phase, *values, "fixation" if fixed else "preserved"])
    return file
