"""Search spaces: hyperopt's own expressions, keyed by recipe keys."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from hyperopt import hp, space_eval
from hyperopt.pyll import as_apply, rec_eval

from csw_ner.errors import InputError, did_you_mean
from csw_ner.files.lines import StrPath, read_toml
from csw_ner.recipes.keys import plain_value
from csw_ner.recipes.loading import built_in_recipes
from csw_ner.recipes.schema import Recipe

Space = Any
"""A dict from recipe keys to `hp.*` expressions. A value that is itself a dict holds more recipe keys."""

_ARGUMENTS = {"choice": None, "uniform": 2, "loguniform": 2, "quniform": 3}


def load_space(source: StrPath) -> Space:
    """Read a search space.

    Args:
        source: A TOML file, or the name of a built-in recipe for its default space.

    Returns:
        A dict from recipe keys to `hp.*` expressions.

    Example:
        space = {**load_space("small"), "members.lstm_units": hp.choice("units", [32, 64])}
    """
    built_in = Path(__file__).parent / "spaces" / f"{Path(source).name}.toml"
    path = built_in if str(source) == built_in.stem and built_in.exists() else source
    return _from_toml(read_toml(path), str(source), "", "")


def default_space(name: str, recipe: Recipe) -> Space:
    """A built-in recipe's own space. A recipe file gets that of the built-in recipe it is most like."""
    if recipe.source:
        return load_space("fine-tuning" if recipe.members[0].is_small else "xlmr")
    if name in built_in_recipes():
        return load_space(name)
    suited = recipe.members[0].default_space(has_vectors=bool(recipe.resources.vectors))
    if suited is None:
        raise InputError(f"The network '{recipe.members[0].network}' has no default space. Give one with --space.")
    return load_space(suited)


def params_at(space: Space, values: Mapping[str, Any]) -> dict[str, Any]:
    """The recipe keys and real values at a point that hyperopt gives as raw numbers and indices."""
    return flatten_params(space_eval(space, values))


def flatten_params(point: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(point, Mapping):
        raise InputError("A search space must be a dict from recipe keys to hyperopt expressions.")
    params: dict[str, Any] = {}
    for key, value in point.items():
        params |= flatten_params(value) if isinstance(value, Mapping) else {key: plain_value(value)}
    return params


def describe_space(space: Space) -> dict[str, str]:
    """Text that changes when the space does, by key."""
    parts = space if isinstance(space, Mapping) else {"the space": space}
    return {key: " ".join(str(as_apply(value)).split()) for key, value in parts.items()}


def check_space(space: Space, recipe: Recipe) -> None:
    """Try every choice and both ends of every range on the recipe, so that no trial finds the mistake."""
    dimensions = {label: (node, branch) for label, node, branch in dimensions_of(as_apply(space), {})}
    if not dimensions:
        raise InputError("The search space has nothing to vary.")
    probes = {label: list(probes_of(label, node)) for label, (node, _) in dimensions.items()}
    for label, values in probes.items():
        branch = dimensions[label][1]
        for value in values:
            point = {other: tried[0] for other, tried in probes.items()} | branch | {label: value}
            try:
                recipe.with_values(params_at(space, point))
            except InputError as error:
                raise InputError(f"The search space leaves the recipe's range. {error}") from None


def dimensions_of(node: Any, branch: dict[str, int]) -> Iterator[tuple[str, Any, dict[str, int]]]:
    """Each label, its distribution, and the choices that lead to it. hyperopt's own walk fails on `hp.pchoice`."""
    if node.name == "hyperopt_param":
        yield node.arg["label"].obj, node.arg["obj"], branch
        return
    inputs = node.inputs()
    is_choice = node.name == "switch" and inputs[0].name == "hyperopt_param"
    for number, inner in enumerate(inputs, -1):
        taken = {inputs[0].arg["label"].obj: number} if is_choice and number >= 0 else {}
        yield from dimensions_of(inner, branch | taken)


def probes_of(label: str, node: Any) -> Iterator[float]:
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
    """`branch` keeps hyperopt's labels distinct when two choices both vary one key."""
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
