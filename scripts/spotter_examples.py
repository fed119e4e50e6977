"""Training patches for the text spotter: real tissue under generated overlays."""

import csv
import random
import string
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

HEIGHT, WIDTH, CELL = 96, 160, 8
IGNORE = -1
SCRIPTS = {"Nanum": (0xAC00, 0xD7A3), "VL-": (0x4E00, 0x5400), "unifont": (0x4E00, 0x9FA0)}
CYRILLIC = "".join(map(chr, range(0x410, 0x450)))
INKS = [(255, 255, 0), (0, 255, 0), (0, 255, 255), (255, 0, 0), (0, 0, 255), (255, 160, 0)]

# Folder -> the rows to use. All other public data is left for measuring.
SETS = {
    "nbi-wl-edd2020": lambda row: True,
    "frame-quality": lambda row: row["source"] in ("bkai-neopolyp", "cvc-colondb", "wcebleedgen"),
    "larynx-anatomy-laves": lambda row: row["patient"] == "patient1",
    "larynx-contact-nbi": lambda row: row["image"].endswith("_1.jpg"),
}


def load_tissue(data: Path) -> list[np.ndarray]:
    """The middle of each image, as some have real text at their margins."""
    images = []
    for folder, wanted in SETS.items():
        with (data / folder / "labels.csv").open() as file:
            for row in filter(wanted, csv.DictReader(file)):
                image = cv2.imdecode(np.fromfile(data / folder / row["image"], np.uint8), 1)
                top, left = (round(side * 0.16) for side in image.shape[:2])
                images.append(image[top:-top, left:-left, ::-1].copy())
    return images


def random_word(alphabet: str) -> str:
    if random.random() < 0.3:
        groups = [str(random.randrange(10**4))[: random.randint(2, 4)] for _ in range(3)]
        return random.choice(["/", ":", "-", ".", ""]).join(groups)
    word = "".join(random.choices(alphabet, k=random.randint(2, 8)))
    return random.choice([str.upper, str.title])(word) + random.choice(["", "", "", ",", ":", "."])


def render_line(font_file: Path) -> np.ndarray:
    """The coverage, 0 to 1, of one line of made-up text."""
    alphabet = string.ascii_lowercase
    for name, (first, last) in SCRIPTS.items():
        if name in font_file.name and random.random() < 0.4:
            alphabet = "".join(chr(random.randint(first, last)) for _ in range(30))
    if "DejaVu" in font_file.name and random.random() < 0.1:
        alphabet = CYRILLIC
    text = " ".join(random_word(alphabet) for _ in range(random.choice([1, 1, 2, 3])))
    size = np.exp(random.uniform(np.log(7), np.log(46)))
    drawn = max(12, round(size * random.choice([1, 1, 1.5, 2])))
    if random.random() < 0.1:
        canvas = np.zeros((drawn * 3, drawn * len(text) * 2), np.uint8)
        plain = text.encode("ascii", "ignore").decode().strip(" ,:.") or "ID 42"
        cv2.putText(canvas, plain, (2, drawn * 2), 0, drawn / 30, 255, random.randint(1, 2))
    else:
        page = Image.new("L", (drawn * len(text) * 2, drawn * 3))
        pen, font = ImageDraw.Draw(page), ImageFont.truetype(font_file, drawn)
        pen.fontmode = "1" if random.random() < 0.25 else "L"
        left, spacing = 2.0, random.choice([0, 0, 0, 0.1, 0.3]) * drawn
        for letter in text:
            pen.text((left, drawn // 2), letter, fill=255, font=font)
            left += font.getlength(letter) + spacing
        canvas = np.array(page)
    x, y, width, height = cv2.boundingRect(canvas)
    if min(width, height) < 4:
        return render_line(font_file)
    scale, stretch = size / drawn, random.choice([1, 1, random.uniform(0.7, 1.4)])
    shape = max(4, round(width * scale * stretch)), max(4, round(height * scale))
    ink = canvas[y : y + height, x : x + width]
    return np.pad(cv2.resize(ink, shape, interpolation=cv2.INTER_AREA), 2).astype("f") / 255


def background(tissue: list[np.ndarray]) -> np.ndarray:
    image = random.choice(tissue)
    zoom = np.exp(random.uniform(np.log(0.5), np.log(1.9)))
    if random.random() < 0.2:  # As the spotter sees a screen when it looks for large text.
        small = cv2.resize(image[::2, ::2], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        border = random.choice([cv2.BORDER_REFLECT, cv2.BORDER_CONSTANT])
        image, zoom = cv2.copyMakeBorder(small, 20, 20, 40, 40, border), zoom**0.5
    turned = random.random() < 0.4
    size = (HEIGHT, WIDTH) if turned else (WIDTH, HEIGHT)
    width = min(round(size[0] / zoom), image.shape[1])
    height = min(round(size[1] / zoom), image.shape[0])
    crops = []
    for _ in range(random.choice([1, 4])):
        top = random.randint(0, image.shape[0] - height)
        left = random.randint(0, image.shape[1] - width)
        crops.append(image[top : top + height, left : left + width])
    # Highlights are the hard case, so the busiest crop wins.
    crop = max(crops, key=lambda crop: cv2.norm(crop[::4, :-2, 2], crop[::4, 2:, 2]))
    how = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    patch = cv2.resize(crop, size, interpolation=how)
    patch = cv2.flip(cv2.transpose(patch) if turned else patch, random.randint(-1, 1))
    if random.random() < 0.3:  # Other light sources and white balances.
        patch = cv2.transform(patch, np.eye(3) + np.random.normal(0, 0.2, (3, 3)))
    if random.random() < 0.3:
        patch = cv2.addWeighted(patch, 2, cv2.blur(patch, (3, 3)), -1, 0)
    if random.random() < 0.1:
        patch = cv2.cvtColor(patch[..., 1], cv2.COLOR_GRAY2RGB)
    patch = cv2.convertScaleAbs(patch, alpha=random.choice([1, 1, random.uniform(0.15, 1.6)]))
    add_clutter(patch)
    return patch


def add_clutter(patch: np.ndarray) -> None:
    """What is sharp and is no text: glints, the view's border, boxes and earlier masks."""

    def anywhere() -> tuple[int, int]:
        return random.randint(-20, WIDTH + 20), random.randint(-20, HEIGHT + 20)

    if random.random() < 0.2:
        centre, tilt = anywhere(), random.uniform(0, 180)
        for _ in range(random.randint(2, 25)):
            at = round(random.gauss(centre[0], 25)), round(random.gauss(centre[1], 14))
            axes = random.choice([1, 1, 2, 3, 7]), random.choice([0, 1, 1, 2])
            cv2.ellipse(
                patch, at, axes, random.gauss(tilt, 25), 0, 360, (250,) * 3, -1, cv2.LINE_AA
            )
    if random.random() < 0.25:
        colour = random.choice([(0, 0, 0), (0, 0, 0), (16, 16, 16), any_colour()])
        cv2.line(patch, anywhere(), anywhere(), colour, random.choice([60, 120, 400]))
    if random.random() < 0.15:
        colour, thickness = random.choice([((0, 0, 0), -1), (any_colour(), random.randint(1, 3))])
        cv2.rectangle(patch, anywhere(), anywhere(), colour, thickness)


def any_colour() -> tuple[int, ...]:
    return tuple(random.randrange(256) for _ in range(3))


def overlay(patch: np.ndarray, labels: np.ndarray, lines: list[np.ndarray]) -> None:
    grey = (random.randint(120, 255),) * 3
    ink = random.choice([(255,) * 3] * 3 + [grey, (0,) * 3, random.choice(INKS), any_colour()])
    opacity = random.choice([1, 1, 1, random.uniform(0.3, 1)])
    style = random.choice(["plain"] * 6 + ["outline", "shadow", "plate"])
    behind = any_colour() if style == "plate" else (0 if sum(ink) > 200 else 255,) * 3
    top, left = random.randint(-6, HEIGHT - 16), random.randint(-30, WIDTH - 40)
    for _ in range(random.choice([1, 1, 2, 3])):
        line = random.choice(lines)
        shown = line[max(0, -top) : max(0, HEIGHT - top), max(0, -left) : WIDTH - left]
        height, width = shown.shape
        if min(height, width) < 5:
            return
        y, x = max(top, 0), max(left, 0)
        region = patch[y : y + height, x : x + width].astype("f")
        if style != "plain":
            backing = {
                "outline": cv2.dilate(shown, None),
                "shadow": np.roll(shown, (1, 1), (0, 1)),
                "plate": np.ones_like(shown),
            }[style]
            region += (np.float32(behind) - region) * backing[..., None]
        change = (np.float32(ink) - region) * (opacity * shown[..., None])
        patch[y : y + height, x : x + width] = region + change

        around = np.s_[y // CELL : (y + height) // CELL + 1, x // CELL : (x + width) // CELL + 1]
        labels[around] = np.where(labels[around] == 1, 1, IGNORE)
        legible = np.abs(change).mean(axis=2).sum() > 14 * shown.sum()
        if legible and height > 0.7 * len(line) and width > 1.3 * height:
            rows = slice(round((y + 1) / CELL), round((y + height - 1) / CELL))
            labels[rows, round((x + 2) / CELL) : round((x + width - 2) / CELL)] = 1
        top += len(line) + random.randint(0, 12)


def example(tissue: list[np.ndarray], lines: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """A patch, and for each of its cells 1 (text), 0 or IGNORE."""
    patch, labels = background(tissue), np.zeros((HEIGHT // CELL, WIDTH // CELL), np.int8)
    if random.random() < 0.55:
        overlay(patch, labels, lines)
    if random.random() < 0.25:
        patch = cv2.GaussianBlur(patch, (3, 3), random.uniform(0.3, 0.8))
    if random.random() < 0.7:
        quality = [cv2.IMWRITE_JPEG_QUALITY, random.randint(35, 95)]
        patch = cv2.imdecode(cv2.imencode(".jpg", patch[..., ::-1], quality)[1], 1)[..., ::-1]
    return patch, labels
