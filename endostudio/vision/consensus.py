"""How far raters agree on one frame, and what their majority drew."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations
from statistics import fmean, median
from typing import Any

import cv2
import numpy as np
from pycocotools import mask as coco_mask

from endostudio.vision.shapes import REGIONS, Kind, Shape, Size, mask_of, rle_of, runs_of

Answer = Sequence[Shape]

ORIGIN = "consensus"
# Two raters' landmarks are the same one within this share of the image's diagonal.
LANDMARK_TOLERANCE = 0.03
# Where outlines cross, the majority leaves crumbs beside the lesion.
CRUMB_PIXELS = 16


def dice(first: Answer, second: Answer, size: Size) -> float:
    """From 0 to 1: the lowest of the Dice scores of regions, landmarks and frame classes.

    Only like labels match. Two answers of "no finding" agree fully.
    """
    scores = (
        _region_dice(first, second, size),
        _landmark_dice(first, second, size),
        _class_dice(first, second),
    )
    return min(scores)


def agreement(answers: Sequence[Answer], size: Size) -> float:
    """The mean Dice over all pairs of two or more answers."""
    return fmean(dice(first, second, size) for first, second in combinations(answers, 2))


def majority(answers: Sequence[Answer], size: Size) -> list[Shape]:
    """What more than half of the raters marked, label by label. One answer stands as it is."""
    if len(answers) == 1:
        return list(answers[0])
    needed = len(answers) // 2 + 1
    region_labels = {shape.label for answer in answers for shape in answer if shape.kind in REGIONS}
    shapes = [
        region
        for label in sorted(region_labels)
        for region in _majority_regions(answers, label, needed, size)
    ]
    landmarks = defaultdict(list)
    for answer in answers:
        for label, point in _landmarks(answer).items():
            landmarks[label].append(point)
    for label, points in sorted(landmarks.items()):
        if len(points) >= needed:
            xs, ys = zip(*points, strict=True)
            shapes.append(Shape(Kind.POINT, label, ((median(xs), median(ys)),), origin=ORIGIN))
    votes = Counter(label for answer in answers for label in _classes(answer))
    chosen = sorted(label for label, count in votes.items() if count >= needed)
    return shapes + [Shape(Kind.FRAME, label, origin=ORIGIN) for label in chosen]


def _majority_regions(
    answers: Sequence[Answer], label: int, needed: int, size: Size
) -> list[Shape]:
    drawn = [[s for s in answer if s.label == label and s.kind in REGIONS] for answer in answers]
    votes = np.zeros(size[::-1], np.uint8)
    for regions in filter(None, drawn):
        votes += np.logical_or.reduce([mask_of(region, size) for region in regions])
    count, parts, stats, _ = cv2.connectedComponentsWithStats((votes >= needed).astype(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    all_boxes = all(region.kind == Kind.BOX for regions in drawn for region in regions)
    found = []
    for part in range(1, count):
        left, top, width, height, area = stats[part].tolist()
        if area < min(CRUMB_PIXELS, areas.max()):
            continue
        if all_boxes:
            corners = ((left, top), (left + width, top + height))
            found.append(Shape(Kind.BOX, label, corners, origin=ORIGIN))
        else:
            found.append(Shape(Kind.MASK, label, runs=runs_of(parts == part), origin=ORIGIN))
    return found


def _region_dice(first: Answer, second: Answer, size: Size) -> float:
    ours, theirs = _coverage(first, size), _coverage(second, size)
    overlaps = (
        coco_mask.merge([ours[label], theirs[label]], intersect=True)
        for label in ours.keys() & theirs.keys()
    )
    shared = sum(int(coco_mask.area(overlap)) for overlap in overlaps)
    total = sum(int(coco_mask.area(covered)) for covered in (*ours.values(), *theirs.values()))
    return _ratio(shared, total)


def _landmark_dice(first: Answer, second: Answer, size: Size) -> float:
    ours, theirs = _landmarks(first), _landmarks(second)
    reach = LANDMARK_TOLERANCE * math.hypot(*size)
    shared = sum(math.dist(ours[label], theirs[label]) <= reach for label in ours.keys() & theirs)
    return _ratio(shared, len(ours) + len(theirs))


def _class_dice(first: Answer, second: Answer) -> float:
    ours, theirs = _classes(first), _classes(second)
    return _ratio(len(ours & theirs), len(ours) + len(theirs))


def _ratio(shared: int, total: int) -> float:
    return 2 * shared / total if total else 1.0


def _coverage(answer: Answer, size: Size) -> dict[int, Any]:
    by_label = defaultdict(list)
    for shape in answer:
        if shape.kind in REGIONS:
            by_label[shape.label].append(rle_of(shape, size))
    return {label: coco_mask.merge(regions) for label, regions in by_label.items()}


def _landmarks(answer: Answer) -> dict[int, tuple[float, float]]:
    return {shape.label: shape.points[0] for shape in answer if shape.kind == Kind.POINT}


def _classes(answer: Answer) -> set[int]:
    return {shape.label for shape in answer if shape.kind == Kind.FRAME}
