"""Section 4 of the 2021 paper: templates from a query log, and labelled code-mixed queries from templates."""

from csw_ner.queries.generation import generate_queries
from csw_ner.queries.names import NamePool
from csw_ner.queries.templates import Template, mine_templates, read_templates, write_templates

__all__ = ["NamePool", "Template", "generate_queries", "mine_templates", "read_templates", "write_templates"]
