from itertools import combinations

import numpy as np
from matplotlib.colors import to_rgb

from csw_ner.reports.pages import Palette

TO_XYZ = np.array([[0.4339, 0.3762, 0.1899], [0.2126, 0.7152, 0.0722], [0.0177, 0.1095, 0.8728]])


def cielab(colour):
    x, y, z = np.cbrt(TO_XYZ @ (((np.array(to_rgb(colour)) + 0.055) / 1.055) ** 2.4))
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def test_any_nine_types_are_far_apart_and_usual_ones_keep_their_colours():
    palette = Palette()
    types = ["DRUG", "OTHER", "PER", "CW", "TITLE", "PROD", "GRP", "LOC", "CORP"]
    colours = [cielab(palette(name)) for name in types]
    assert min(np.linalg.norm(a - b) for a, b in combinations(colours, 2)) > 20
    assert palette("PER") == Palette()("PER")
    assert len({palette(str(number)) for number in range(30)}) == 30
