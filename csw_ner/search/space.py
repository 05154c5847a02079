"""Search spaces, which are hyperopt's own expressions under recipe keys, and a recipe's place in one."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from hyperopt import Domain, hp, space_eval
from hyperopt.exceptions import DuplicateLabel
from hyperopt.pyll import as_apply, rec_eval

from csw_ner.errors import InputError, did_you_mean
from csw_ner.files.lines import StrPath, read_toml
from csw_ner.model.recipe import Recipe, built_in_recipes, plain_value, values_at

Space = Any
"""A dict from recipe keys to `hp.*` expressions. A value that is itself a dict holds more recipe keys."""

_ARGUMENTS = {"choice": None, "uniform": 2, "loguniform": 2, "quniform": 3}


def load_space(source: StrPath) -> Space:
    """Read a search space.

    Args:
        source: A TOML file, `auto`, or the name of a built-in recipe for its default space.

    Returns:
        A dict from recipe keys to `hp.*` expressions.

    Example:
        space = {**load_space("small"), "members.lstm_units": hp.choice("units", [32, 64])}
    """
    built_in = Path(__file__).parent / "spaces" / f"{Path(source).name}.toml"
    path = built_in if str(source) == built_in.stem and built_in.exists() else source
    return _from_toml(read_toml(path), str(source), "", "")


def default_space(name: str, recipe: Recipe, member: int | None = None) -> Space:
    """Return the built-in space that suits a recipe, or one member of it, without the keys that it lacks."""
    searched = recipe if member is None else recipe.member_alone(member)
    first = searched.members[0]
    if recipe.source:
        suited: str | None = "fine-tuning" if first.runs_best_on_one_thread else "xlmr"
    else:
        suited = name if name in built_in_recipes() else first.default_space(bool(recipe.resources.vectors))
    if suited is None:
        raise InputError(f"The network '{first.network}' has no default space. Give one with --space.")
    return {key: value for key, value in load_space(suited).items() if searched.has_key(key)}


def params_at(space: Space, values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the recipe keys and real values at a point that hyperopt gives as raw numbers and indices."""
    return flatten_params(space_eval(space, values))


def flatten_params(point: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(point, Mapping):
        raise InputError("A search space must be a dict from recipe keys to hyperopt expressions.")
    params: dict[str, Any] = {}
    for key, value in point.items():
        params |= flatten_params(value) if isinstance(value, Mapping) else {key: plain_value(value)}
    return params


def describe_space(space: Space) -> dict[str, str]:
    """Return text that changes when the space does, by key."""
    parts = space if isinstance(space, Mapping) else {"the space": space}
    return {key: " ".join(str(as_apply(value)).split()) for key, value in parts.items()}


def check_space(space: Space, recipe: Recipe) -> list[Recipe]:
    """Return the recipe at every choice and at both ends of every range, so that no trial meets a mistake."""
    try:
        Domain(lambda _point: 0.0, space)
    except DuplicateLabel as error:
        raise InputError(f"The search space has two expressions labelled '{error}'. Give each its own label.") from None
    dimensions = {label: (node, branch) for label, node, branch in dimensions_of(as_apply(space), {})}
    if not dimensions:
        raise InputError("The search space has nothing to vary.")
    probes = {label: list(probes_of(label, node)) for label, (node, _) in dimensions.items()}
    first = {label: values[0] for label, values in probes.items()}
    points = (first | dimensions[label][1] | {label: value} for label, values in probes.items() for value in values)
    try:
        return [recipe.with_values(params_at(space, point)) for point in points]
    except InputError as error:
        raise InputError(f"The search space leaves the recipe's range. {error}") from None


def dimensions_of(node: Any, branch: dict[str, int]) -> Iterator[tuple[str, Any, dict[str, int]]]:
    """Yield each label, its distribution, and the choices that lead to it.

    hyperopt's own walk fails on `hp.pchoice`.
    """
    if node.name == "hyperopt_param":
        yield node.arg["label"].obj, node.arg["obj"], branch
        return
    inputs = node.inputs()
    is_choice = node.name == "switch" and inputs[0].name == "hyperopt_param"
    for number, inner in enumerate(inputs, -1):
        taken = {inputs[0].arg["label"].obj: number} if is_choice and number >= 0 else {}
        yield from dimensions_of(inner, branch | taken)


def probes_of(label: str, node: Any) -> Iterator[float]:
    """Yield every choice of a distribution, or its two ends and a value between them."""
    if inner := next(dimensions_of(node, {}), None):
        raise InputError(f"In the search space, a bound of '{label}' depends on '{inner[0]}'. Give it fixed bounds.")
    given = {
        name: rec_eval(value) for name, value in node.arg.items() if name not in ("rng", "size") and _is_set(value)
    }
    if node.name == "categorical":
        yield from range(len(given["p"]))
    elif node.name == "randint":
        low, high = (given["low"], given["high"]) if given.get("high") is not None else (0, given["low"])
        if low >= high:
            raise InputError(f"The search space has nothing to choose for '{label}'.")
        yield from range(low, high) if high - low <= 100 else (low, high - 1)
    else:
        # A normal distribution has no ends, so three standard deviations stand in for them.
        low = given["low"] if "low" in given else given["mu"] - 3 * given["sigma"]
        high = given["high"] if "high" in given else given["mu"] + 3 * given["sigma"]
        if not low < high:
            raise InputError(f"The search space's range for '{label}' must go from low to high.")
        for value in (low, low + (high - low) / math.e, math.nextafter(high, low)):
            value = math.exp(min(value, 700)) if "log" in node.name else value
            yield round(value / given["q"]) * given["q"] if "q" in given else value


def _is_set(argument: Any) -> bool:
    return hasattr(argument, "name")


def _from_toml(table: Mapping[str, Any], source: str, prefix: str, branch: str) -> dict[str, Any]:
    """Turn a TOML table into a space. `branch` keeps hyperopt's labels distinct when two choices both vary one key."""
    space = {}
    for name, value in table.items():
        key = prefix + name
        if not isinstance(value, dict):
            space[key] = value
        elif len(value) == 1 and next(iter(value)) in _ARGUMENTS:
            space[key] = _distribution(branch + key, *next(iter(value.items())), source)
        elif key.count(".") and not key.rpartition(".")[2].isdigit():
            hint = did_you_mean(next(iter(value), ""), _ARGUMENTS)
            raise InputError(f"{source}: {key} needs one distribution, as in {{ uniform = [0, 0.5] }}. {hint}")
        else:
            space |= _from_toml(value, source, f"{key}.", branch)
    return space


def _distribution(label: str, kind: str, arguments: Any, source: str) -> Any:
    if not isinstance(arguments, list) or not arguments:
        raise InputError(f"{source}: {kind} of {label} takes a list.")
    if kind == "choice":
        options = [
            _from_toml(option, source, "", f"{label}/{number}/") if isinstance(option, dict) else option
            for number, option in enumerate(arguments)
        ]
        return hp.choice(label, options)
    if len(arguments) != _ARGUMENTS[kind] or not all(isinstance(value, int | float) for value in arguments):
        raise InputError(f"{source}: {kind} of {label} takes [low, high{', step' * (kind == 'quniform')}].")
    if not -math.inf < arguments[0] < arguments[1] < math.inf:
        raise InputError(f"{source}: {kind} of {label} must go from low to high.")
    if min(arguments if kind == "loguniform" else arguments[2:], default=1) <= 0:
        raise InputError(f"{source}: {kind} of {label} needs numbers above 0.")
    return getattr(hp, kind)(label, *(map(math.log, arguments) if kind == "loguniform" else arguments))


def point_of(space: Space, recipe: Recipe) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the recipe's values for the space's keys, and hyperopt's raw values for those that the space can give."""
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
    values = values_at(recipe, key) if key and recipe.has_key(key) else []
    # Where the members differ, no one value is the recipe's own.
    if key is None or not values or any(value != values[0] for value in values):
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
