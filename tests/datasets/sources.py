"""Screenshots and Label Studio tasks, as a group might bring them."""

import cv2
import numpy as np

WIDTH, HEIGHT = 480, 320
SPOT = [[250, 120], [300, 120], [300, 170], [250, 170]]
IN_THE_SURROUND = [[5, 250], [40, 250], [40, 300]]


def screen(seed):
    """A round view on black, with a green square on the tissue and a name beside it."""
    chance = np.random.default_rng(seed)
    tissue = cv2.resize(chance.normal((190, 100, 100), 8, (16, 24, 3)), (WIDTH, HEIGHT))
    inside = cv2.circle(np.zeros((HEIGHT, WIDTH), np.uint8), (300, 160), 150, 1, -1)
    picture = (tissue * inside[..., None]).astype(np.uint8)
    picture[120:170, 250:300] = (0, 255, 0)
    cv2.putText(picture, "ROSSI", (10, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255, 255, 255), 2)
    return cv2.imencode(".png", picture[..., ::-1])[1].tobytes()


def task(image, *answers):
    """Each answer is a list of (label, points)."""

    def result(label, points):
        percent = [[100 * x / WIDTH, 100 * y / HEIGHT] for x, y in points]
        value = {"points": percent, "polygonlabels": [label]}
        size = {"original_width": WIDTH, "original_height": HEIGHT}
        return {"type": "polygonlabels", "from_name": "l", "value": value, **size}

    annotations = [
        {"completed_by": rater, "lead_time": 3, "result": [result(*shape) for shape in answer]}
        for rater, answer in enumerate(answers, 1)
    ]
    return {"data": {"image": image}, "annotations": annotations}
