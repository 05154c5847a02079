"""A comparison of ports, for people to read."""

import base64
import io
from typing import TYPE_CHECKING, Any

from csw_ner.reports.pages import TEMPLATES
from csw_ner.reports.tables import markdown_table, percent

if TYPE_CHECKING:
    from csw_ner.ports.result import PortComparison

_WEIGHTS_SHOWN = 10

Table = tuple[list[str], list[list[Any]]]


def format_ports(found: "PortComparison") -> str:
    tables = [markdown_table(*table) for table in _tables(found).values()]
    return "\n\n".join([*tables, "\n".join(_verdicts(found))])


def ports_page(found: "PortComparison") -> str:
    plot = base64.b64encode(_plot(found)).decode()
    return TEMPLATES.get_template("ports.html").render(verdicts=_verdicts(found), tables=_tables(found), plot=plot)


def _verdicts(found: "PortComparison") -> list[str]:
    if found.first_departure:
        said = [f"The first stage that departs is {found.first_departure}. {found.hint or ''}".strip()]
    else:
        said = ["All that was compared agrees." if found.not_compared else "All stages agree."]
    said += [f"Not compared: {', '.join(found.not_compared)}."] if found.not_compared else []
    said += found.notes
    said += [] if found.tag_agreement is None else [f"Equal tags: {percent(found.tag_agreement)}%."]
    if training := found.training:
        said.append(f"Trained apart, the losses differ by a share of {training.loss_gap:.1e} at most.")
        if first := training.first_departure:
            place = "the loss" if first.kind == "loss" else f"the {first.kind} {first.name}"
            said.append(f"Training parts at step {first.step}, in {place}. {first.cause}")
        else:
            said.append("At each step the losses, the gradients and the updates agree.")
    return said


def _tables(found: "PortComparison") -> dict[str, Table]:
    yours = {stage: name for name, stage in found.matched.items() if name != stage}
    rows = [[s, *([yours.get(s, "")] if yours else []), f"{gap:.1e}"] for s, gap in found.max_abs_diff.items()]
    tables: dict[str, Table] = {"Stages": (["Stage", *(["Yours"] if yours else []), "Largest difference"], rows)}
    if found.worst_words:
        tables["Worst words"] = ["Worst words", "Difference"], [[text, f"{gap:.1e}"] for text, gap in found.worst_words]
    measures = {"F1": {side: percent(f1) for side, f1 in found.f1.items()}}
    measures["Tokens tagged a second"] = {side: f"{speed:,.0f}" for side, speed in found.tokens_per_second.items()}
    if training := found.training:
        steps = enumerate(zip(*training.losses.values()), 1)
        tables["Losses"] = ["Step", *training.losses], [[str(step), *(f"{x:.6f}" for x in own)] for step, own in steps]
        widest = sorted(training.gradient_gap.items(), key=lambda pair: -pair[1])[:_WEIGHTS_SHOWN]
        tables["Widest gaps in gradients"] = ["Weight", "Relative gap"], [[name, f"{gap:.1e}"] for name, gap in widest]
        measures["Seconds a training step"] = {side: f"{s:.3f}" for side, s in training.seconds_per_step.items()}
        measures["MB for training, beyond the weights"] = {
            side: f"{mb:,.0f}" for side, mb in training.megabytes.items()
        }
    if sides := list(dict.fromkeys(side for own in measures.values() for side in own)):
        rows = [[name, *(own.get(side, "") for side in sides)] for name, own in measures.items() if own]
        tables["Accuracy and cost"] = ["", *sides], rows
    return tables


def _plot(found: "PortComparison") -> bytes:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
        figure = Figure(figsize=(11, max(3.5, min(30, 0.22 * len(found.max_abs_diff)))), layout="constrained")
        panels = figure.subplots(1, 2 if found.training else 1, squeeze=False)[0]
        colours = ["#d4570d" if name == found.first_departure else "#1f6feb" for name in found.max_abs_diff]
        panels[0].barh(
            list(found.max_abs_diff), [max(gap, 1e-10) for gap in found.max_abs_diff.values()], color=colours
        )
        panels[0].set(xscale="log", xlabel="largest difference")
        panels[0].xaxis.set_major_formatter("{x:.0e}")
        panels[0].xaxis.set_minor_formatter("")
        panels[0].invert_yaxis()
        if found.training:
            for name, losses in found.training.losses.items():
                panels[1].plot(range(1, len(losses) + 1), losses, "x--" if "torch" in name else "o-", label=name)
            panels[1].set(xlabel="step", ylabel="loss")
            panels[1].locator_params("x", integer=True)
            panels[1].legend()
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=100, metadata={"Software": None})
    return image.getvalue()
