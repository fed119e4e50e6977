import numpy as np
import shapely


def dice(one, other):
    one, other = (shapely.Polygon(outline).buffer(0) for outline in (one, other))
    return 2 * one.intersection(other).area / (one.area + other.area)


def circle(x, y, radius, vertices=20):
    angles = np.linspace(0, 2 * np.pi, vertices, endpoint=False)
    return [(x + radius * np.cos(angle), y + radius * np.sin(angle)) for angle in angles]
