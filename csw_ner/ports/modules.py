"""Checking a user's own PyTorch module against a model, with no names to go by."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
import torch

from csw_ner.corpus.labels import is_partly_labelled
from csw_ner.corpus.reading import Corpus
from csw_ner.corpus.sentence import Sentence
from csw_ner.errors import InputError
from csw_ner.files.lines import StrPath
from csw_ner.model.model import Model
from csw_ner.networks.batching import Batch
from csw_ner.networks.kinds import kind_of
from csw_ner.ports.gaps import Gaps, loss_scale
from csw_ner.ports.learning import compare_gradients, compare_optimizer, explain_loss, loss_scales
from csw_ner.ports.loading import Placement
from csw_ner.ports.matching import NEAR, Matching, candidates_for, is_equal
from csw_ner.ports.result import PortComparison, compare_stages, with_tags
from csw_ner.ports.sides import LOSS, SENTENCES_AT_ONCE, Sides, open_sides, with_known_types
from csw_ner.ports.stages import Run, Stage
from csw_ner.ports.tracing import Call, Trace
from csw_ner.progress import track
from csw_ner.tagging.tagger import Tagger

_SENTENCES_TO_TRY_ON = 3


def check_module(
    tagger: Tagger | StrPath,
    corpus: Corpus,
    module: torch.nn.Module,
    call: Call,
    *,
    optimizer: torch.optim.Optimizer | Callable[..., torch.optim.Optimizer] | None = None,
    names: Mapping[str, str] | None = None,
    tolerance: float | None = None,
) -> PortComparison:
    """Load a model's weights into your own PyTorch module, and find where and how it departs from the model.

    It compares the stages, then any loss, the gradients and any optimizer, and stops at the first that departs.

    Args:
        tagger: A model of one network, as a tagger or as anything that `load` opens. `tagger.member(0)` gives one.
        corpus: The sentences to run. They need labels only if your loss is to be compared.
        module: Your port. It keeps the weights that it is given.
        call: `call(module, batch)` runs it on a dict of padded tensors, and returns its logits, its loss, or both.
        optimizer: Your optimizer, or a function that makes one from the parameters.
        names: For what stays in doubt: your name for a parameter or an array, with ours for a weight or a stage.
        tolerance: The difference past which a stage departs. By default 1e-4, unless float64 shows it to be rounding.

    Returns:
        The comparison, which prints as a report.

    Example:
        print(check_module("model", "dev.conll", port, lambda port, batch: port(batch["word_ids"], batch["mask"])))
    """
    model, members, sentences = open_sides(tagger, corpus)
    if len(members) > 1:
        raise InputError(f"This model has {len(members)} members. Check one at a time, as with tagger.member(0).")
    if next(module.parameters(), None) is None:
        raise InputError("The module has no parameters to load the weights into.")
    modes = {part: part.training for part in module.modules()}
    try:
        # cuDNN has no backward pass in evaluation mode.
        with torch.backends.cudnn.flags(enabled=False):
            check = _Check(model, members[0], sentences, module.eval(), call, names or {})
            found = check.stages(Gaps(tolerance))
            found = found if found.first_departure else check.gradients(found)
            if optimizer is not None and not found.first_departure:
                found = check.steps(found, optimizer(module.parameters()) if callable(optimizer) else optimizer)
    finally:
        for part, mode in modes.items():
            part.training = mode
    return replace(found, loaded=check.placement.names())


class _Check:
    def __init__(
        self,
        model: Model,
        sides: Sides,
        sentences: Sequence[Sentence],
        module: torch.nn.Module,
        call: Call,
        names: Mapping[str, str],
    ) -> None:
        self._model, self._sides, self._module, self._call = model, sides, module, call
        fitting = [sentence for sentence in sentences if Run(model, sides, [sentence]).can_be_padded]
        if not fitting:
            raise InputError("Every sentence is longer than the encoder's window. Give shorter ones.")
        self._left_out, self._sentences = len(sentences) - len(fitting), _most_telling_first(fitting)
        self._is_labelled = not any(s.tags is None or is_partly_labelled(s) for s in fitting)
        if self._is_labelled:
            self._sentences = with_known_types(model, self._sentences)
        self._first = Run(model, sides, self._sentences[:SENTENCES_AT_ONCE])
        parameters = dict(module.named_parameters())
        self._names = {theirs: ours for theirs, ours in names.items() if theirs not in parameters}
        short = Run(model, sides, self._first.sentences[-_SENTENCES_TO_TRY_ON:])
        named_weights = {theirs: ours for theirs, ours in names.items() if theirs in parameters}
        self.placement = Placement(short, module, self._trace(short).used, named_weights)
        self._settle(short)

    def _settle(self, run: Run) -> None:
        """Go through the stages, and try look-alike weights in each other's places wherever one does not agree."""
        trace, failed, proven = self._trace(run), set[Stage](), set[Stage]()
        for stage in run.stages.values():
            candidates = candidates_for(stage, trace.arrays)
            if failed & stage.ancestors or not candidates:
                continue
            if min(candidate.distance for candidate in candidates) >= NEAR:
                rivals = [s.own_name for s in run.stages.values() if s not in proven and stage not in s.ancestors]
                is_settled = self.placement.settle(stage.own_name, rivals, partial(self._distance, stage))
                trace = self._trace(run)
                if not is_settled:
                    failed.add(stage)
                    continue
            proven |= {stage, *stage.ancestors}

    def _distance(self, stage: Stage) -> float:
        """Halves in the other order are a fault of the port's, which no other arrangement of weights should hide."""
        arrays = self._trace(stage.run, only=stage).arrays
        swapped = replace(stage, rows=np.roll(stage.rows, stage.rows.shape[1] // 2, axis=1))
        return min(candidate.distance for own in (stage, swapped) for candidate in candidates_for(own, arrays))

    def stages(self, gaps: Gaps) -> PortComparison:
        outputs: dict[str, dict[str, list[np.ndarray]]] = {side: defaultdict(list) for side in ("keras", "yours")}
        decoded, seen = self._model.decoder.stage, 0
        for start in track(range(0, len(self._sentences), SENTENCES_AT_ONCE), "Comparing"):
            run = Run(self._model, self._sides, self._sentences[start : start + SENTENCES_AT_ONCE])
            trace = self._trace(run)
            matching = self._match(run, trace)
            found, seen = compare_stages(matching, gaps), seen + len(run.sentences)
            if not matching.found:
                raise InputError("Nothing that the module computes has a row for each word. `call` must run it whole.")
            if counterpart := matching.found.get(run.stages[decoded]):
                outputs["keras"][decoded].append(counterpart.stage.rows)
                outputs["yours"][decoded].append(counterpart.rows)
            if found.first_departure:
                found = replace(found, hint=self._plainer_cause(run, trace, found.first_departure) or found.hint)
                break
        joined = {side: {name: np.concatenate(parts) for name, parts in own.items()} for side, own in outputs.items()}
        if self._left_out:
            found = replace(found, notes=[f"{self._left_out} sentences are longer than a window, and were left out."])
        is_whole = len(joined["yours"].get(decoded, ())) == sum(map(len, self._sentences[:seen]))
        return with_tags(found, self._model, self._sentences[:seen], joined) if is_whole else found

    def _plainer_cause(self, run: Run, trace: Trace, name: str) -> str:
        stage, again = run.stages[name], self._trace(run)
        if any(not is_equal(a, again.arrays[key]) for key, a in trace.arrays.items() if np.isfinite(a).all()):
            return "It differs from one call to the next, so dropout is on. Give F.dropout training=self.training."
        return self.placement.lacking([own.own_name for own in (stage, *stage.ancestors)])

    def gradients(self, found: PortComparison) -> PortComparison:
        """Compare the gradients of the port's loss or, if it returns none, of a random sum of its outputs."""
        from csw_ner.networks.step import differentiate

        run = self._first
        batch, gaps = run.batch | self._targets(run), dict(found.max_abs_diff)
        if self._is_labelled and self._trace(run).loss is not None:
            _, our_loss, ours = differentiate(self._sides.network, batch)
            scales = loss_scales(run.features.lengths, is_by_sentence="follows" not in batch)

            def their_loss() -> float:
                return float(self._trace(run, only=run.stages["emissions"]).loss or 0)

            def gaps_at(factors: Iterable[float]) -> list[float]:
                return list(np.abs(their_loss() / np.array(list(factors)) - our_loss) / loss_scale(float(our_loss)))

            self.placement.settle(LOSS, [], lambda: min(gaps_at(scales.values())))
            gaps[LOSS] = float(gaps_at([1])[0])
            if not gaps[LOSS] < NEAR:
                hint = self.placement.lacking([LOSS, "segmentation"]) or explain_loss(
                    float(their_loss() / our_loss), scales
                )
                return replace(found, max_abs_diff=gaps, first_departure=LOSS, hint=hint)
            loss = self._trace(run, with_gradients=True).loss
        else:
            slopes, loss = self._random_sum(run)
            found = replace(found, not_compared=[*found.not_compared, LOSS, *([] if slopes else ["gradients"])])
            if not slopes:
                return found
            ours = differentiate(self._sides.network, batch, slopes)[2]
        assert loss is not None, "either branch has made one"
        gaps["gradients"], fault = compare_gradients(self.placement, ours, loss)
        return replace(found, max_abs_diff=gaps, first_departure=fault and fault.name, hint=fault and fault.hint)

    def _random_sum(self, run: Run) -> tuple[Batch, torch.Tensor]:
        """Return a random slope for each output of the network, and the sum of the port's outputs times those."""
        trace, rng, slopes, total = self._trace(run, with_gradients=True), np.random.default_rng(0), {}, torch.zeros(())
        for stage, counterpart in self._match(run, trace).found.items():
            if stage.own_name in ("emissions", "segmentation"):
                slope = rng.normal(size=stage.rows.shape).astype(np.float32)
                # Slopes that sum to zero give logits and log-probabilities the same gradient.
                slopes[stage.own_name] = slope = slope - slope.mean(axis=1, keepdims=True) * (slope.shape[1] > 1)
                tensor = trace.tensors[counterpart.name].cpu()
                places = counterpart.read(np.arange(tensor.numel()).reshape(tensor.shape))
                total = total + (tensor.flatten()[torch.tensor(places)] * torch.tensor(slope)).sum()
        return slopes, total

    def steps(self, found: PortComparison, optimizer: torch.optim.Optimizer) -> PortComparison:
        network = self._sides.network
        groups = kind_of(network.config).part("schedule")(network, self._model.prepare(self._first.sentences)).groups()
        fault, notes = compare_optimizer(self.placement, groups, optimizer)
        notes = [*found.notes, *([] if fault else ["Your optimizer takes the same steps as ours."]), *notes]
        return replace(found, first_departure=fault and fault.name, hint=fault and fault.hint, notes=notes)

    def _match(self, run: Run, trace: Trace) -> Matching:
        """If `call` returns something shaped like the emissions, that is what the port's user will rely on."""
        emissions = run.stages["emissions"]
        returned = candidates_for(emissions, {name: trace.arrays[name] for name in trace.returned})
        names = {min(returned, key=lambda c: c.distance).name: emissions.name} if returned else {}
        return Matching(list(run.stages.values()), trace.arrays, names | self._names, is_trace=True)

    def _targets(self, run: Run) -> Batch:
        return {"targets": self._model.labels.allowed(run.sentences).astype(np.float32)} if self._is_labelled else {}

    def _trace(self, run: Run, with_gradients: bool = False, only: Stage | None = None) -> Trace:
        @cache
        def is_wanted(shape: tuple[int, ...]) -> bool:
            return any(next(stage.readers(shape), None) for stage in ([only] if only else run.stages.values()))

        with torch.set_grad_enabled(with_gradients):
            return Trace(self._module, self._call, run.padded(self._targets(run)), is_wanted)


def _most_telling_first(sentences: Sequence[Sentence]) -> list[Sentence]:
    """Put the longest sentence and the one with the longest word first, so that the first batch shows most faults."""
    longest_word = max(sentences, key=lambda sentence: max(map(len, sentence.tokens)))
    first = {id(sentence): sentence for sentence in (max(sentences, key=len), longest_word)}
    return [*first.values(), *(sentence for sentence in sentences if id(sentence) not in first)]
