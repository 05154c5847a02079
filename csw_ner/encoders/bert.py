"""BERT, whose names the base class already has."""

from csw_ner.encoders.base import Encoder


class Bert(Encoder):
    model_type = "bert"
    classifier_class = "BertForTokenClassification"
    body_prefix = "bert"
