"""The model card that a saved model carries, in the form that the Hugging Face hub shows."""

import html
from typing import Any

from csw_ner.corpus.labels import Labels
from csw_ner.recipes.schema import Recipe


def model_card(recipe: Recipe, labels: Labels, record: dict[str, Any]) -> str:
    facts = {
        "Entity types": ", ".join(labels.types),
        "Networks": ", ".join(member.network for member in recipe.members),
        "Fine-tuned from": recipe.source,
        "Distilled from": recipe.teacher.model,
        "Training sentences": record.get("sentences") and f"{record['sentences']:,}",
        "Entity F1 on its dev data": record.get("dev_f1") and f"{100 * record['dev_f1']:.2f}",
    }
    listed = "".join(f"- **{name}:** {html.escape(value)}\n" for name, value in facts.items() if value)
    return f"""---
library_name: csw_ner
pipeline_tag: token-classification
tags: [named-entity-recognition, code-switching]
---

# A named entity tagger

{listed}
Any choice that was made on dev data, such as the best epoch, flatters a score on it. `manifest.json` has the whole
recipe, and the hash of each input.

## Use

Give `csw_ner` this folder or, once it is on the Hugging Face hub, `hf:` and its name there.

    echo "Vamos a Madrid this Friday" | csw-ner tag FOLDER

## Data and terms

This card was written when the model was saved, and may be edited. Before you share the model, say here what it was
trained on. The folder holds its word vectors and lists of names, so their terms apply to it too.
"""
