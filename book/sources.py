"""An mdBook preprocessor that gives a page to each file outside docs/ that the manual links to.

A link such as ../examples/cuda/hello.cu works in the repository. In the book it leads to that
file's page under source/, so the built book needs no checkout beside it.
"""

import json
import os
import re
import sys
from pathlib import Path
from typing import Any

Chapter = dict[str, Any]

DOCS, SOURCE = Path("docs"), Path("source")
# A fenced block is matched too, so that nothing in it is taken for a link.
LINK = re.compile(r"^```.*?^```|\]\((?P<path>[^):#\s]+)(?=[#)])", re.MULTILINE | re.DOTALL)
LANGUAGES = {".cu": "cpp", ".h": "cpp", ".s": "c", ".txt": "text", "": "text"}


def page_of(path: Path) -> Path:
    """Where a file of the repository is in the book."""
    if path == DOCS / "SUMMARY.md":
        return Path("toc.html")
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS)
    return SOURCE / (path if path.suffix == ".md" else f"{path}.md")


def relink(text: str, path: Path, linked: list[Path]) -> str:
    """Makes a page's links lead to their places in the book, and adds to `linked`."""

    def replace(link: re.Match[str]) -> str:
        if not link["path"]:
            return link[0]
        target = Path(os.path.normpath(path.parent / link["path"]))
        if not target.exists():
            print(f"{path}: the link to {link['path']} leads nowhere", file=sys.stderr)
            return link[0]
        if not target.is_relative_to(DOCS) and target not in linked:
            linked.append(target)
        return "](" + os.path.relpath(page_of(target), page_of(path).parent)

    return LINK.sub(replace, text)


def listing(path: Path) -> str:
    """A page with a file's text, or with the names in a folder."""
    if path.is_dir():
        names = sorted(it.name + "/" * it.is_dir() for it in path.iterdir())
        text = "\n".join(["This folder of the repository holds:\n", *names])
    else:
        text = path.read_text(encoding="utf-8").rstrip()
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    language = LANGUAGES.get(path.suffix, path.suffix[1:])
    return f"# `{path}`\n\n{fence}{language}\n{text}\n{fence}\n"


def chapter(name: str, page: Path, text: str, children: list[Chapter]) -> Chapter:
    fields = {"name": name, "content": text, "path": str(page), "source_path": str(page)}
    return {"Chapter": {**fields, "number": None, "sub_items": children, "parent_names": []}}


def relink_all(items: list[Any], linked: list[Path]) -> None:
    for page in (it["Chapter"] for it in items if "Chapter" in it):
        page["content"] = relink(page["content"], DOCS / page["path"], linked)
        relink_all(page["sub_items"], linked)


def main() -> None:
    _, book = json.load(sys.stdin)
    linked: list[Path] = []
    relink_all(book["items"], linked)
    texts = {}
    # The list grows on the way, since a file such as CONTRIBUTING.md has links of its own.
    for path in linked:
        is_page = path.suffix == ".md"
        texts[path] = relink(path.read_text("utf-8"), path, linked) if is_page else listing(path)
    pages = [chapter(str(it), page_of(it), texts[it], []) for it in sorted(linked)]
    rows = [f"- [`{it}`]({page_of(it).relative_to(SOURCE)})\n" for it in sorted(linked)]
    index = "# Source files\n\nThe manual links to these parts of the repository.\n\n"
    book["items"].append(chapter("Source files", SOURCE / "index.md", index + "".join(rows), pages))
    json.dump(book, sys.stdout)


if __name__ == "__main__":
    if sys.argv[1:2] != ["supports"]:
        main()
