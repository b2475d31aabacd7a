"""Adds and removes our row by splicing text: no YAML library writes a user's file back unchanged.

The row goes first, so that the end of the file, however it ends, is never touched. What `uninstall`
must restore is noted in the comment above the row, and so travels with the file.
"""

import json
import re

from ruamel.yaml.nodes import Node, SequenceNode

from .patch_tree import PatchError, Place, holds_only_row, meaning_without_row, parse, places, span
from .row import Row

_COMMENT = "# Managed by `retry-noop install` and `retry-noop uninstall`."
_MADE_FILE = " It made this file."
_REPLACED = " It replaces "
_OUR_COMMENT = re.compile(
    rf'(?m)^ *{re.escape(_COMMENT)}(?:({_MADE_FILE})|{_REPLACED}("(?:[^"\\]|\\[\\"rnt])*"))? *\r?\n'
)
_EMPTY_LIST_LINE = re.compile(r"[ \t]*\[[ \t]*\]([ \t]+#[^\r\n]*|[ \t]*)(\r?\n|\Z)")


def with_row(text: str | None, row: Row) -> str:
    """`text` is None if there is no file."""
    if text is None:
        return _lines([_COMMENT + _MADE_FILE, *entry_lines(row)], "", "")
    root = parse(text)
    found = list(places(root))
    if root is not None and len(found) > 1:
        return with_row(_checked(text, _cut_place(text, root, found[-1]), len(found) - 1), row)
    edited = _replace(text, found[0], row) if found else _add(_OUR_COMMENT.sub("", text), row)
    return _checked(text, edited, rows=1)


def without_row(text: str) -> str | None:
    """None means that the file was ours alone, and should go."""
    edited = text
    while (root := parse(edited)) and (place := next(places(root), None)):
        edited = _cut_place(edited, root, place)
    if edited == text:
        return text
    comment = _OUR_COMMENT.search(edited)
    if comment:
        edited = _undo_comment(edited, comment, is_empty=root is None)
        if comment[1] and not edited.strip():
            return None
    if parse(edited) is None:
        # DSH will not boot with a patch file that holds no list.
        edited = _with_empty_list(edited, text)
    return _checked(text, edited, rows=0)


def entry_lines(row: Row) -> list[str]:
    first, *rest = row.as_block()
    return ["- insert:", f"    - {first}", *(f"      {line}" for line in rest)]


def _with_empty_list(text: str, like: str) -> str:
    if end := re.search(r"(?m)^\.\.\.", text):
        return text[: end.start()] + _lines(["[]"], "", like) + text[end.start() :]
    return text + _lines(["[]"] if text[-1:] in "\n" else ["", "[]"], "", like)


def _add(text: str, row: Row) -> str:
    root = parse(text)
    if root is None or not root.flow_style:
        marker = re.search(r"(?m)^---(?:[ \t].*)?\r?\n", text)
        at = marker.end() if marker else 0
        indent = " " * root.start_mark.column if root else ""
        return text[:at] + _lines([_COMMENT, *entry_lines(row)], indent, text) + text[at:]
    start = root.start_mark.index
    # An empty list gives way to a block one, to which the user can go on adding in the usual way.
    if line := _EMPTY_LIST_LINE.match(text, _line_start(text, start)):
        comment = _COMMENT + _REPLACED + json.dumps(line[0], ensure_ascii=False)
        ours = _lines([comment, *entry_lines(row)], "", text)
        return text[: line.start()] + ours + text[line.end() :]
    ours = f"{{insert: [{row.as_flow()}]}}{', ' if root.value else ''}"
    return text[: start + 1] + ours + text[start + 1 :]


def _replace(text: str, place: Place, row: Row) -> str:
    start, end = span(text, place.row)
    if place.row.flow_style:
        return text[:start] + row.as_flow() + text[end:]
    block = _lines(row.as_block(), " " * place.row.start_mark.column, text)
    return text[:start] + block.strip() + text[end:]


def _cut_place(text: str, root: SequenceNode, place: Place) -> str:
    if holds_only_row(place):
        return _cut(text, root, place.entry)
    return _cut(text, place.siblings, place.row)


def _cut(text: str, items: SequenceNode, item: Node) -> str:
    start, end = span(text, item)
    if items.flow_style:
        return text[:start] + re.sub(r"\A\s*, ?", "", text[end:])
    start = _line_start(text, text.rfind("-", 0, start))
    return text[:start] + re.sub(r"\A[ \t]*(\r?\n)?", "", text[end:])


def _undo_comment(text: str, comment: re.Match[str], is_empty: bool) -> str:
    before, after = text[: comment.start()], text[comment.end() :]
    replaced: str = json.loads(comment[2] or '""')
    if not is_empty:
        # The user has entries now, so of the line with `[]` only its comment can come back.
        replaced = replaced[replaced.index("#") :] if "#" in replaced else ""
    if replaced and after and not replaced.endswith("\n"):
        replaced = _lines([replaced], "", text)
    return before + replaced + after


def _checked(before: str, after: str, rows: int) -> str:
    meaning = meaning_without_row(parse(before))
    try:
        root = parse(after)
        if meaning_without_row(root) == meaning and len(list(places(root))) == rows:
            return after
    except PatchError:
        pass
    raise PatchError("it is laid out so that an edit could change your own entries")


def _lines(lines: list[str], indent: str, like: str) -> str:
    newline = "\r\n" if "\r\n" in like else "\n"
    return "".join(f"{indent}{line}{newline}" for line in lines)


def _line_start(text: str, index: int) -> int:
    return text.rfind("\n", 0, index) + 1
