"""Placing a given recipe in a search space, so that TPE learns from its trial too."""

from typing import Any

from hyperopt.pyll import as_apply, rec_eval

from csw_ner.recipes.keys import plain_value
from csw_ner.recipes.loading import values_at
from csw_ner.recipes.schema import Recipe
from csw_ner.search.space import Space, dimensions_of, probes_of


def point_of(space: Space, recipe: Recipe) -> tuple[dict[str, Any], dict[str, Any]]:
    """The recipe's values for the space's keys, and hyperopt's raw values for those that the space can give."""
    params: dict[str, Any] = {}
    vals: dict[str, Any] = {}
    _place(as_apply(space), None, recipe, params, vals)
    return params, vals


def _place(node: Any, key: str | None, recipe: Recipe, params: dict[str, Any], vals: dict[str, Any]) -> bool:
    """Whether `node`, as the value of `key`, can give what the recipe has."""
    if node.name == "dict":
        return all([_place(inner, name, recipe, params, vals) for name, inner in node.named_args])  # noqa: C419  (each must be placed)
    if node.name == "switch" and node.inputs()[0].name == "hyperopt_param":
        chooser, *options = node.inputs()
        for number, option in enumerate(options):
            own: tuple[dict[str, Any], dict[str, Any]] = {}, {chooser.arg["label"].obj: number}
            if _place(option, key, recipe, *own):
                params |= own[0]
                vals |= own[1]
                return True
        return _place(options[0], key, recipe, params, {})
    values = values_at(recipe, key) if key else []
    if key is None or any(value != values[0] for value in values):  # the members differ, so no one value is its own
        return False
    params[key] = value = values[0]
    while node.name in ("float", "int"):
        node = node.inputs()[0]
    if node.name != "hyperopt_param":
        return not list(dimensions_of(node, {})) and plain_value(rec_eval(node)) == value
    ends = list(probes_of(node.arg["label"].obj, node.arg["obj"]))
    if is_inside := type(value) in (int, float) and min(ends) - 1e-12 <= value <= max(ends) + 1e-12:
        vals[node.arg["label"].obj] = value
    return is_inside
