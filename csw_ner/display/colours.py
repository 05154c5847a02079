"""A colour for each entity type, which a reader can tell from the others on the page."""

import colorsys

# Light enough for black text. They differ in lightness too, since hue alone does not part so many.
_USUAL = {
    "PER": "#8ec5ff",
    "LOC": "#8fe388",
    "ORG": "#ffb060",
    "PROD": "#fff176",
    "TITLE": "#d3a6ff",
    "GROUP": "#ff9a9a",
    "EVENT": "#6fe6e0",
    "TIME": "#ffd3ec",
    "OTHER": "#c9cdd2",
}
_GOLDEN_TURN = 0.381966


class Palette:
    """For one page. A usual type has its own colour if that is still free, and any other takes one that is."""

    def __init__(self) -> None:
        self._colours: dict[str, str] = {}

    def __call__(self, label: str) -> str:
        if label not in self._colours:
            wanted = [*filter(None, [_USUAL.get(label)]), *reversed(_USUAL.values())]
            free = (colour for colour in wanted if colour not in self._colours.values())
            self._colours[label] = next(free, None) or _made_up(len(self._colours))
        return self._colours[label]


def _made_up(number: int) -> str:
    channels = colorsys.hls_to_rgb(number * _GOLDEN_TURN % 1, 0.66, 0.5)
    return f"#{bytes(int(255 * channel) for channel in channels).hex()}"
