"""XLM-R base as a user of `transformers` would fine-tune it for tagging."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import torch
import transformers

import csw_ner
from csw_ner.corpus.normalizer import placeholder
from experiments.common import Sentences

ENCODER = "FacebookAI/xlm-roberta-base"
NO_LABEL, TAGGING_BATCH = -100, 32


class Peer:
    """A link becomes `http` and a handle `@user`, unless it is one of the `kept_token_kinds`."""

    def __init__(
        self, train: Sentences, *, seed: int, threads: int | None, kept_token_kinds: Collection[str] = ()
    ) -> None:
        if threads:
            torch.set_num_threads(threads)
        transformers.set_seed(seed)
        self.seed, self.kept_token_kinds = seed, kept_token_kinds
        self.labels = ["O", *sorted({tag for sentence in train for tag in sentence.tags} - {"O"})]
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(ENCODER)
        self.model = transformers.AutoModelForTokenClassification.from_pretrained(
            ENCODER, id2label=dict(enumerate(self.labels))
        )
        # No subword outside the training data can get a gradient, and leaving those out of the table while it trains
        # saves a third of the time on a CPU. The special tokens come first, so they keep their numbers.
        encoded, padding = self._encode(train), self.tokenizer.pad_token_id
        self.seen = sorted({subword for ids in encoded["input_ids"] for subword in ids} | {padding})
        self.whole_table = self.model.get_input_embeddings()
        self.short_table = torch.nn.Embedding.from_pretrained(self.whole_table.weight[self.seen], False, padding)
        row_of = {subword: row for row, subword in enumerate(self.seen)}
        self.examples = [
            {"input_ids": [row_of[subword] for subword in own.ids], "labels": self._targets(sentence, own.word_ids)}
            for sentence, own in zip(train, encoded.encodings)
        ]

    def train(
        self, scratch: Path, *, epochs: int, batch_size: int, bfloat16: bool = False, callbacks: Sequence[object] = ()
    ) -> None:
        self.use_short_table()
        settings = transformers.TrainingArguments(
            str(scratch),
            num_train_epochs=epochs,
            learning_rate=5e-5,
            warmup_steps=0.1,
            weight_decay=0.01,
            per_device_train_batch_size=batch_size,
            train_sampling_strategy="group_by_length",
            seed=self.seed,
            use_cpu=True,
            bf16=bfloat16,
            logging_steps=50,
            save_strategy="no",
        )
        collator = transformers.DataCollatorForTokenClassification(self.tokenizer)
        transformers.Trainer(self.model, settings, collator, self.examples, callbacks=list(callbacks)).train()
        self.use_whole_table()

    def use_short_table(self) -> None:
        self.model.set_input_embeddings(self.short_table)

    def use_whole_table(self) -> None:
        self.whole_table.weight.data[self.seen] = self.short_table.weight.data
        self.model.set_input_embeddings(self.whole_table)

    def save(self, folder: Path) -> None:
        for part in (self.model, self.tokenizer):
            part.save_pretrained(folder)

    @torch.inference_mode()
    def tagged(self, sentences: Sentences) -> Sentences:
        """Give each word its likeliest label, or `O` if it has no subword."""
        found = list(sentences)
        lengths = [len(ids) for ids in self._encode(sentences)["input_ids"]]
        order = sorted(range(len(sentences)), key=lengths.__getitem__)
        for batch in (order[start : start + TAGGING_BATCH] for start in range(0, len(order), TAGGING_BATCH)):
            encoded = self._encode([sentences[number] for number in batch], padding=True, return_tensors="pt")
            for row, (number, best) in enumerate(zip(batch, self.model.eval()(**encoded).logits.argmax(-1))):
                spans = (encoded.word_to_tokens(row, word) for word in range(len(sentences[number])))
                tags = [self.labels[best[span.start]] if span else "O" for span in spans]
                found[number] = replace(sentences[number], tags=tags)
        return found

    def _encode(self, sentences: Sentences, **options: object) -> transformers.BatchEncoding:
        words = [[placeholder(token, self.kept_token_kinds) for token in sentence.tokens] for sentence in sentences]
        return self.tokenizer(words, is_split_into_words=True, **options)

    def _targets(self, sentence: csw_ner.Sentence, words: Sequence[int | None]) -> list[int]:
        """Put each word's label on its first subword."""
        return [
            NO_LABEL if word in (None, before) else self.labels.index(sentence.tags[word])
            for before, word in zip([None, *words], words)
        ]
