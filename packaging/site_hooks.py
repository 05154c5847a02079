"""Hooks for MkDocs: which files the site has, and what its API reference shows."""

import re
from importlib import import_module
from pathlib import Path

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

PUBLISHED = (
    "*.md",
    "docs/*.md",
    "embeddings/*.md",
    "experiments/*.md",
    "experiments/search/*.py",
    "experiments/results/**/*.*",
    "csw_ner/models/*/README.md",
    "csw_ner/**/*.toml",
    "csw_ner/**/*.tsv",
    "packaging/*.js",
)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """The site keeps the repository's layout, so that the same links work in both."""
    root = Path(config.config_file_path).parent
    paths = sorted(path.relative_to(root).as_posix() for pattern in PUBLISHED for path in root.glob(pattern))
    of_the_theme = [file for file in files if file.src_dir != config.docs_dir]
    return Files([*of_the_theme, *(File(p, str(root), config.site_dir, config.use_directory_urls) for p in paths)])


def on_page_markdown(markdown: str, **_: object) -> str:
    """`::: module` becomes an entry for each public name. mkdocstrings reads source, and misses lazy imports."""
    return re.sub(r"^::: (\S+)$", lambda line: entries_of(line[1]), markdown, flags=re.MULTILINE)


def entries_of(module_name: str) -> str:
    module = import_module(module_name)
    options = "    options: {{heading: {0}, toc_label: {0}, heading_level: 3, show_root_full_path: false}}"
    entries = (f"::: {getattr(module, name).__module__}.{name}\n{options.format(name)}" for name in module.__all__)
    return "\n\n".join([f"## `{module_name}`", *entries])


class ExamplesAsCode(griffe.Extension):
    """Docstrings give an example as bare code, which would be read as Markdown."""

    def on_instance(self, *, obj: griffe.Object, **_: object) -> None:
        if obj.docstring:
            example = r"^Example:\n((?:    .*\n?)+)"
            fenced = "Example:\n    ```python\n\\1\n    ```\n"
            obj.docstring.value = re.sub(example, fenced, obj.docstring.value, flags=re.MULTILINE)
