"""The ordinary thing: XLM-R base, fine-tuned on all the tweets by the `Trainer` of `transformers`.

As is usual for tweets, a link becomes `http` and a handle `@user`. It needs the extra `torch`, and `accelerate`.
The model goes to --runs, and its labels for dev to --results, beside those of its int8 export.
"""

from dataclasses import replace

import torch
import transformers

import csw_ner
from csw_ner.text.normalizer import placeholder
from experiments import common

ENCODER = "FacebookAI/xlm-roberta-base"
NO_LABEL, BATCH = -100, 32

options = common.parser(__doc__)
options.add_argument("--epochs", type=int, default=3)
options.add_argument("--bfloat16", action="store_true", help="mixed precision, where the processor has it")
args = common.start(options)
if args.threads:
    torch.set_num_threads(args.threads)
train, dev = (
    [replace(sentence, tokens=[placeholder(token) for token in sentence.tokens]) for sentence in part]
    for part in common.eng_spa(args, "train", "dev")
)
labels = ["O", *sorted({tag for sentence in train for tag in sentence.tags} - {"O"})]
transformers.set_seed(0)
tokenizer = transformers.AutoTokenizer.from_pretrained(ENCODER)
model = transformers.AutoModelForTokenClassification.from_pretrained(ENCODER, id2label=dict(enumerate(labels)))


def encode(sentences: common.Sentences, **options: object) -> transformers.BatchEncoding:
    return tokenizer([list(sentence.tokens) for sentence in sentences], is_split_into_words=True, **options)


# Train has a fifteenth of the subwords, and no other can get a gradient. Leaving the others out of the table while it
# trains saves a third of the time on a CPU. The special tokens come first, so they keep their numbers.
seen = sorted({subword for ids in encode(train)["input_ids"] for subword in ids} | {tokenizer.pad_token_id})
row_of = {subword: row for row, subword in enumerate(seen)}
whole_table = model.get_input_embeddings()
short_table = torch.nn.Embedding.from_pretrained(whole_table.weight[seen], False, tokenizer.pad_token_id)
model.set_input_embeddings(short_table)


def example(sentence: csw_ner.Sentence) -> dict[str, list[int]]:
    """A word's label is on its first subword."""
    encoded = encode([sentence])[0]
    targets = [
        NO_LABEL if word in (None, before) else labels.index(sentence.tags[word])
        for before, word in zip([None, *encoded.word_ids], encoded.word_ids)
    ]
    return {"input_ids": [row_of[subword] for subword in encoded.ids], "labels": targets}


@torch.inference_mode()
def tagged(sentences: common.Sentences) -> common.Sentences:
    """Each word gets its likeliest label, or `O` if it has no subword."""
    found = list(sentences)
    lengths = [len(ids) for ids in encode(sentences)["input_ids"]]
    order = sorted(range(len(sentences)), key=lengths.__getitem__)
    for batch in (order[start : start + BATCH] for start in range(0, len(order), BATCH)):
        encoded = encode([sentences[number] for number in batch], padding=True, return_tensors="pt")
        for row, (number, best) in enumerate(zip(batch, model.eval()(**encoded).logits.argmax(-1))):
            spans = (encoded.word_to_tokens(row, word) for word in range(len(sentences[number])))
            found[number] = replace(sentences[number], tags=[labels[best[s.start]] if s else "O" for s in spans])
    return found


class KeepBestEpoch(transformers.TrainerCallback):
    """As our recipes do."""

    best_f1 = -1.0

    def on_epoch_end(self, *_: object, **__: object) -> None:
        whole_table.weight.data[seen] = short_table.weight.data
        model.set_input_embeddings(whole_table)
        predicted = tagged(dev)
        f1 = csw_ner.score(dev, predicted).f1
        print(f"Dev F1: {common.percent(f1)}", flush=True)
        if f1 > self.best_f1:
            self.best_f1 = f1
            for part in (model, tokenizer):
                part.save_pretrained(args.runs / "transformers")
            csw_ner.write_corpus(args.results / "eng-spa/dev/transformers.txt", predicted, "lince")
        model.set_input_embeddings(short_table)


transformers.Trainer(
    model,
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
        logging_steps=50,
        save_strategy="no",
    ),
    transformers.DataCollatorForTokenClassification(tokenizer),
    train_dataset=list(map(example, train)),
    callbacks=[KeepBestEpoch()],
).train()
csw_ner.export(args.runs / "transformers", args.runs / "transformers-int8", int8=True, force=True)
in_int8 = csw_ner.load(args.runs / "transformers-int8").predict(dev)
csw_ner.write_corpus(args.results / "eng-spa/dev/transformers-int8.txt", in_int8, "lince")
