"""An MkDocs hook that lets the manual link to files of the repository outside docs/.

Such a file is copied into the site under repository/, along with whatever it links to in turn. So
one relative link works both in the repository and on the site.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
LINK = re.compile(r"(?P<text>!?\[[^\]]*\])\((?!\w+:)(?P<path>[^)#\s]+)(?P<anchor>#[^)]*)?\)")


def on_files(files, config):
    pages = [Path(page.abs_src_path).resolve() for page in files.documentation_pages()]
    while pages:
        page = pages.pop()
        for link in LINK.finditer(page.read_text("utf-8")):
            target = _target(page, link)
            if target.is_file() and _address(target) not in files.src_uris:
                files.append(File.generated(config, _address(target), abs_src_path=str(target)))
                if target.suffix == ".md":
                    pages.append(target)
    return files


def on_page_markdown(markdown, page, **_):
    def rewritten(link):
        target = _target(Path(page.file.abs_src_path).resolve(), link)
        if target.is_dir():  # A site has no page for a folder.
            return link["text"][1:-1]
        if not target.is_file():  # MkDocs reports it.
            return link[0]
        path = posixpath.relpath(_address(target), posixpath.dirname(page.file.src_uri) or ".")
        return f"{link['text']}({path}{link['anchor'] or ''})"

    return LINK.sub(rewritten, markdown)


def _target(page, link):
    """The file or folder that a link leads to. A folder's README stands for it."""
    target = (page.parent / link["path"]).resolve()
    return target / "README.md" if (target / "README.md").is_file() else target


def _address(file):
    """A file's place in the site."""
    if file.is_relative_to(DOCS):
        return file.relative_to(DOCS).as_posix()
    return f"repository/{file.relative_to(ROOT).as_posix()}"
