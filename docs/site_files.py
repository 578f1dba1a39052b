"""An MkDocs hook that gives the site the repository's layout, so that links work in both."""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parent.parent
PATTERNS = (
    *("README.md", "CHANGELOG.md", "CONTRIBUTING.md", "LICENSE", "data/README.md"),
    *("docs/*.md", "docs/*.png", "examples/*.py", "bench/*.py"),
)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    theme = [file for file in files if file.src_dir != config.docs_dir]
    paths = (path.relative_to(ROOT) for pattern in PATTERNS for path in sorted(ROOT.glob(pattern)))
    own = [File(str(path), str(ROOT), config.site_dir, config.use_directory_urls) for path in paths]
    return Files(theme + own)
