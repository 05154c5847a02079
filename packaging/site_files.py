"""A hook for MkDocs. The site keeps the repository's layout, so that the same links work in both."""

from pathlib import Path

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
)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    root = Path(config.config_file_path).parent
    paths = sorted(path.relative_to(root).as_posix() for pattern in PUBLISHED for path in root.glob(pattern))
    of_the_theme = [file for file in files if file.src_dir != config.docs_dir]
    return Files([*of_the_theme, *(File(p, str(root), config.site_dir, config.use_directory_urls) for p in paths)])
