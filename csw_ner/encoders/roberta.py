"""RoBERTa, and the models built like it, such as RoBERTuito."""

from csw_ner.encoders.xlm_roberta import XlmRoberta


class Roberta(XlmRoberta):
    model_type = "roberta"
    classifier_class = "RobertaForTokenClassification"
    # Its byte-level tokenizer marks a word's start with a space: without one, `Madrid` is `Mad` and `rid`.
    word_prefix = " "
