"""The ordinary thing: XLM-R base, fine-tuned on all the tweets by the `Trainer` of `transformers`.

It needs the extra `torch`, and `accelerate`. The model goes to --runs, and its labels for dev to --results, beside
those of its int8 export.
"""

from dataclasses import replace

import torch
import transformers

import csw_ner
from experiments import common
from experiments.eng_spa.submission import write_tags

ENCODER = "FacebookAI/xlm-roberta-base"
NO_LABEL, BATCH = -100, 32

options = common.parser(__doc__)
options.add_argument("--epochs", type=int, default=3)
options.add_argument("--bfloat16", action="store_true", help="where the processor has it")
args = common.start(options)
if args.threads:
    torch.set_num_threads(args.threads)
train, dev = common.eng_spa(args, "train", "dev")
labels = ["O", *sorted({tag for sentence in train for tag in sentence.tags} - {"O"})]
tokenizer = transformers.AutoTokenizer.from_pretrained(ENCODER)


def example(sentence: csw_ner.Sentence) -> dict[str, list[int]]:
    """A word's label is on its first subword."""
    encoded = tokenizer(list(sentence.tokens), is_split_into_words=True)
    words = encoded.word_ids()
    targets = [
        NO_LABEL if word in (None, before) else labels.index(sentence.tags[word])
        for before, word in zip([None, *words], words)
    ]
    return {**encoded, "labels": targets}


@torch.inference_mode()
def tagged(model: torch.nn.Module, sentences: common.Sentences) -> common.Sentences:
    """Each word gets its likeliest label, or `O` if it has no subword."""
    encoded = tokenizer(
        [list(s.tokens) for s in sentences], is_split_into_words=True, padding=True, return_tensors="pt"
    )
    found = []
    for number, best in enumerate(model.eval()(**encoded).logits.argmax(-1)):
        spans = (encoded.word_to_tokens(number, word) for word in range(len(sentences[number])))
        found.append(replace(sentences[number], tags=[labels[best[span.start]] if span else "O" for span in spans]))
    return found


class KeepBestEpoch(transformers.TrainerCallback):
    """As our recipes do."""

    best_f1 = -1.0

    def on_epoch_end(self, *_: object, model: transformers.PreTrainedModel, **__: object) -> None:
        predicted = [s for start in range(0, len(dev), BATCH) for s in tagged(model, dev[start : start + BATCH])]
        f1 = csw_ner.score(dev, predicted).f1
        print(f"Dev F1: {common.percent(f1)}", flush=True)
        if f1 > self.best_f1:
            self.best_f1 = f1
            for part in (model, tokenizer):
                part.save_pretrained(args.runs / "transformers")
            csw_ner.write_corpus(args.results / "eng-spa/dev/transformers.txt", predicted, "lince")


transformers.set_seed(0)
transformers.Trainer(
    transformers.AutoModelForTokenClassification.from_pretrained(ENCODER, id2label=dict(enumerate(labels))),
    transformers.TrainingArguments(
        str(args.runs / "transformers"),
        num_train_epochs=args.epochs,
        learning_rate=5e-5,
        warmup_steps=0.1,
        weight_decay=0.01,
        per_device_train_batch_size=BATCH,
        train_sampling_strategy="group_by_length",
        use_cpu=True,
        bf16=args.bfloat16,
        save_strategy="no",
    ),
    transformers.DataCollatorForTokenClassification(tokenizer),
    train_dataset=list(map(example, train)),
    callbacks=[KeepBestEpoch()],
).train()
csw_ner.export(args.runs / "transformers", args.runs / "transformers-int8", int8=True, force=True)
write_tags(args, "transformers-int8", csw_ner.load(args.runs / "transformers-int8"), test=False)
