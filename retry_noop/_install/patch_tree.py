"""Finds things in a patch file's text. Nothing is ever written from this tree."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import CollectionNode, MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from .row import ROW_ID, Row


class PatchError(Exception):
    """Why a patch file cannot be read or edited safely."""


@dataclass(frozen=True)
class Place:
    """Where a row stands."""

    entry: Node
    siblings: SequenceNode
    row: MappingNode


def _new_yaml() -> YAML:
    """The pure parser, since the compiled one refuses much that DSH accepts."""
    yaml = YAML(typ="safe", pure=True)
    yaml.composer.warn_double_anchors = False
    return yaml


def parse(text: str) -> SequenceNode | None:
    """The list of entries, or None for a file with nothing in it but comments."""
    # DSH allows a tab wherever it does not indent, and ruamel.yaml does not. Offsets stay.
    text = re.sub(
        r"(?m)^[ \t]+(?=#|\r?$)|(?<=\S) *\t[ \t]*", lambda blank: " " * len(blank[0]), text
    )
    # Nor does it allow an end marker with no document before it.
    if re.fullmatch(r"(\s|#.*\n)*\.\.\.(\s|#.*\n|#.*\Z)*", text):
        return None
    try:
        root = _new_yaml().compose(text)
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        cause = " ".join(filter(None, [error.context, error.problem]))
        raise PatchError(f"line {line} is not valid YAML ({cause})") from None
    except ReaderError as error:
        raise PatchError(f"it is not valid YAML ({error.reason})") from None
    except (AssertionError, ValueError) as error:  # As for `%YAML 1.3`, or an escape out of range.
        raise PatchError(f"it is not valid YAML ({error})") from None
    if root is None or (isinstance(root, ScalarNode) and not root.value):
        return None
    if not isinstance(root, SequenceNode):
        raise PatchError("it is not a YAML list, which DSH needs it to be")
    for entry in root.value:
        if not isinstance(entry, MappingNode):
            raise PatchError(f"the entry on line {_line(entry)} is not a mapping")
    _refuse_repeated_keys(root, set())
    return root


def places(root: SequenceNode | None) -> Iterator[Place]:
    for entry in root.value if root else ():
        yield from _places_in(entry, _get(entry, "insert"))


def read_row(root: SequenceNode | None) -> Row | None:
    place = next(places(root), None)
    if root is None or place is None:
        return None
    name, config = _scalar(place.row, "name"), _get(place.row, "config")
    if not re.search("retry[-_]noop", name):
        raise PatchError(f"another plugin, {name!r}, has the id {ROW_ID}")
    return Row(name, _plain(config), next(_hindrances(root), None))


def meaning_without_row(root: SequenceNode | None) -> list[object]:
    """All that the user's own entries say, to check that an edit changed none of it."""
    ours = {place.row for place in places(root)}
    emptied = {place.entry for place in places(root) if holds_only_row(place)}

    def meaning(node: Node) -> object:
        if isinstance(node, MappingNode):
            return [(meaning(key), meaning(value)) for key, value in node.value]
        if isinstance(node, SequenceNode):
            return tuple(meaning(item) for item in node.value if item not in ours)
        return str(node.tag), node.value

    return [meaning(entry) for entry in (root.value if root else ()) if entry not in emptied]


def holds_only_row(place: Place) -> bool:
    return _get(place.entry, "insert") is place.siblings and len(place.siblings.value) == 1


def span(text: str, node: Node) -> tuple[int, int]:
    """From a node's first character to its last. A block's own end would take in comments."""
    last = node
    while isinstance(last, CollectionNode) and not last.flow_style:
        last = last.value[-1][1] if isinstance(last, MappingNode) else last.value[-1]
    return node.start_mark.index, len(text[: last.end_mark.index].rstrip())


def _hindrances(root: SequenceNode) -> Iterator[str]:
    row, *copies = (place.row for place in places(root))
    for copy in copies:
        yield f"line {_line(copy)} repeats its id, which stops DSH 0.1 from booting"
    for node in filter(_is_ours, (row, *root.value)):
        if _is_disabled(node):
            yield f"`disabled: true` under line {_line(node)} switches it off"
        if node is not row and _get(node, "config"):
            yield f"the entry on line {_line(node)} replaces its whole config"


def _refuse_repeated_keys(node: Node, seen: set[Node]) -> None:
    """DSH does, and composing does not. `seen` keeps aliases from being followed without end."""
    if node in seen or isinstance(node, ScalarNode):
        return
    seen.add(node)
    keys: set[str] = set()
    for item in node.value:
        if isinstance(node, MappingNode):
            key, item = item
            if isinstance(key, ScalarNode) and key.value != "<<":
                if key.value in keys:
                    raise PatchError(f"line {_line(key)} repeats the key {key.value!r}")
                keys.add(key.value)
        _refuse_repeated_keys(item, seen)


def _line(node: Node) -> int:
    return int(node.start_mark.line) + 1


def _places_in(entry: Node, rows: Node | None) -> Iterator[Place]:
    if isinstance(rows, SequenceNode):
        for row in rows.value:
            if _is_ours(row):
                yield Place(entry, rows, row)
            if _get(row, "group"):
                yield from _places_in(entry, _get(row, "config"))


def _plain(config: Node | None) -> dict[str, object]:
    """A value that only DSH can work out, such as a `!!js` one, is given as its tag."""
    values: dict[str, object] = {}
    for key, value in config.value if isinstance(config, MappingNode) else ():
        try:
            values[str(key.value)] = _new_yaml().constructor.construct_document(value)
        except (YAMLError, TypeError, ValueError):
            values[str(key.value)] = f"<{value.tag}>"
    return values


def _is_disabled(node: Node) -> bool:
    return _scalar(node, "disabled").lower() == "true"


def _is_ours(node: Node) -> bool:
    return _scalar(node, "id") == ROW_ID


def _scalar(node: Node, key: str) -> str:
    value = _get(node, key)
    return value.value if isinstance(value, ScalarNode) else ""


def _get(node: Node, key: str) -> Node | None:
    pairs = node.value if isinstance(node, MappingNode) else ()
    return next((value for name, value in pairs if name.value == key), None)
