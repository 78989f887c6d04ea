"""Style sheets -> rules, and an element -> the rules that match it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import Any, Final, NamedTuple

lazy import tinycss2

from naivebayes.markup.declarations import Declaration, parse_block

MAX_STYLE_SHEET_LENGTH: Final = 500_000  # characters, in all the style elements of a document
MAX_RULES: Final = 5000  # selectors of rules that set a property which can hide text
MAX_SELECTOR_OPERATIONS: Final = 2_000_000
MAX_AT_RULE_DEPTH: Final = 10

# Rules for these apply to generated content, or only while the user interacts with the page.
_IGNORED_PSEUDO_NAMES: Final = frozenset(
    {"hover", "active", "focus", "visited", "before", "after", "first-letter", "selection"}
)
_LONG_INTEGER: Final = re.compile(r"(?<=\d{100})\d++")  # `int` rejects thousands of digits


class Rule(NamedTuple):
    priority: tuple[int, ...]  # the specificity, then the index in the document
    # It may or may not apply: it has a media query, or a selector that is only partly evaluated.
    is_conditional: bool
    declarations: list[Declaration]


@dataclass(eq=False, slots=True)
class Selector:
    """A compound selector, such as `p.note`, and its link to the one on its left."""

    keys: frozenset[str]  # "p", ".note" or "#top"
    ancestor: Selector | None
    is_child: bool  # the combinator is ">"
    rule: Rule | None = None  # only the rightmost one has the rule


class StyleSheet:
    """The rules of one document, indexed by the tag, class or id that an element must have."""

    def __init__(self, sources: Iterable[tuple[str, str]]) -> None:
        """`sources` holds the media query and the text of each style element."""
        sources = tuple(sources)
        is_too_long = sum(len(text) for _, text in sources) > MAX_STYLE_SHEET_LENGTH
        index = None if is_too_long else _build_index(sources)
        self.index = index or {}
        self.exceeds_limit = index is None
        self.operation_count = 0

    def find_selectors(
        self, keys: set[str], parent: frozenset[Selector], ancestors: frozenset[Selector]
    ) -> list[Selector]:
        """The selectors that match an element, given those that its parent and ancestors match."""
        if self.exceeds_limit:
            return []
        candidates = [selector for key in keys for selector in self.index.get(key, ())]
        self.count_operations(len(candidates))
        return [
            selector
            for selector in candidates
            if selector.keys <= keys
            and (
                selector.ancestor is None
                or selector.ancestor in (parent if selector.is_child else ancestors)
            )
        ]

    def count_operations(self, count: int) -> None:
        self.operation_count += count
        self.exceeds_limit = self.exceeds_limit or self.operation_count > MAX_SELECTOR_OPERATIONS


@lru_cache(maxsize=32)  # a sender's messages share their style sheets
def _build_index(sources: tuple[tuple[str, str], ...]) -> dict[str, list[Selector]] | None:
    """None if there are more than `MAX_RULES` rules."""
    index = defaultdict(list)
    rule_count = 0
    for media, text in sources:
        nodes = tinycss2.parse_stylesheet(_LONG_INTEGER.sub("", text), skip_comments=True)
        for node, is_conditional in _flatten_rules(nodes, media.lower(), False, 0):
            if not (declarations := list(dict.fromkeys(parse_block(node.content)))):
                continue
            for is_comma, tokens in groupby(node.prelude, lambda token: token == ","):
                if is_comma or not (parsed := _parse_selector(list(tokens))):
                    continue
                selectors, specificity, is_partial = parsed
                rule_count += 1
                if rule_count > MAX_RULES:
                    return None
                priority = (*specificity, rule_count)
                selectors[-1].rule = Rule(priority, is_conditional or is_partial, declarations)
                for selector in selectors:
                    # An id sorts before a class, and a class before a tag: the rarest is first.
                    index[min(selector.keys - {"*"}, default="*")].append(selector)
    return dict(index)


def _flatten_rules(
    nodes: list[Any], media: str, is_conditional: bool, depth: int
) -> Iterator[tuple[Any, bool]]:
    if media.strip() == "print" or depth > MAX_AT_RULE_DEPTH:
        return
    queries = {query.strip().removeprefix("only ") for query in media.split(",")}
    is_conditional = is_conditional or queries.isdisjoint({"", "all", "screen"})
    for node in nodes:
        if node.type == "qualified-rule":
            yield node, is_conditional
        elif node.type == "at-rule" and node.content:
            is_media = node.lower_at_keyword == "media"
            condition = "".join(map(_abbreviate_token, node.prelude)) if is_media else "?"
            children = tinycss2.parse_rule_list(node.content, skip_comments=True)
            yield from _flatten_rules(children, condition, is_conditional, depth + 1)


def _abbreviate_token(token: Any) -> str:
    """The text of a word, space or comma. Any other token is a condition that is not evaluated."""
    return token.value.lower() if token.type in ("ident", "whitespace", "literal") else "?"


def _parse_selector(tokens: list[Any]) -> tuple[list[Selector], list[int], bool] | None:
    """The compound selectors, the specificity, and whether any condition was left out."""
    selectors: list[Selector] = []
    specificity = [0, 0, 0]  # ids, classes and tags
    is_partial = False
    keys: set[str] = set()
    combinator = prefix = ""

    def end_compound() -> None:
        ancestor = selectors[-1] if selectors else None
        selectors.append(Selector(frozenset(keys), ancestor, combinator == ">"))
        keys.clear()

    next_combinator = ""
    for token in tokens:
        if token.type == "whitespace" or token in (">", "+", "~"):
            if keys:
                next_combinator = (next_combinator + token.value).strip() or " "
            continue
        if next_combinator:
            end_compound()
            combinator, next_combinator = next_combinator, ""
            if combinator in ("+", "~"):  # siblings are not tracked
                selectors.clear()
                is_partial = True
        name = token.lower_value if token.type == "ident" else ""
        if token in (".", ":"):
            prefix = token.value
            continue
        if prefix == ":" and name in _IGNORED_PSEUDO_NAMES:
            return None
        if token.type == "hash":
            keys.add(f"#{token.value}")
            specificity[0] += 1
        elif name and prefix != ":":
            keys.add(f".{token.value}" if prefix else name)
            specificity[1 if prefix else 2] += 1
        elif token == "*":
            keys.add("*")
        else:  # a pseudo-class or an attribute selector
            keys.add({"root": "html", "link": "a"}.get(name, "*"))
            specificity[1] += 1
            is_partial = is_partial or name not in ("root", "link")
        prefix = ""
    if not keys:
        return None
    end_compound()
    return selectors, specificity, is_partial
