"""Dotted recipe keys, such as `members.0.epochs`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from csw_ner.errors import InputError, did_you_mean
from csw_ner.files.lines import parse_toml


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` strings as overrides. Lists are TOML; the schema converts everything else."""
    overrides: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not '{assignment}'.")
        is_toml = value.startswith(("[", '"', "'"))
        overrides[key] = parse_toml(f"v = {value}", f"The value of --set {key}")["v"] if is_toml else value
    return overrides


def tables_with(key: str, fields: dict[str, Any]) -> list[dict[str, Any]]:
    tables: dict[str, list[dict[str, Any]]] = {}
    for name, value in fields.items():
        if isinstance(value, dict):
            tables |= {f"{name}.{inner}": [value] for inner in value}
        elif name != "members":
            tables[name] = [fields]
    for number, member in enumerate(fields["members"]):
        for name in member:
            tables[f"members.{number}.{name}"] = [member]
            tables.setdefault(f"members.{name}", []).append(member)
    if key not in tables:
        general = [known for known in tables if not any(part.isdigit() for part in known.split("."))]
        same_name = [known for known in general if known.rpartition(".")[2] == key.rpartition(".")[2]]
        hint = f"Did you mean '{same_name[0]}'?" if same_name else did_you_mean(key, general)
        raise InputError(f"Unknown recipe key '{key}'. {hint}")
    return tables[key]


def plain_value(value: Any) -> Any:
    """Paths and numpy's scalars, as the strings and numbers that a recipe holds."""
    if isinstance(value, list | tuple):
        return [plain_value(item) for item in value]
    return str(value) if isinstance(value, Path) else value.item() if hasattr(value, "item") else value
