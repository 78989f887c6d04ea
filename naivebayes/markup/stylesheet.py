"""A document's style sheets -> the declarations that apply to each of its elements."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain, takewhile
from typing import Any, Final
from xml.etree.ElementTree import Element, SubElement

import tinycss2
from cssselect2 import ElementWrapper, Matcher, compile_selector_list

from naivebayes.markup.budget import Budget, BudgetError
from naivebayes.markup.parser import Event
from naivebayes.markup.style import MAX_VALUE_LENGTH, PROPERTY_NAME

# The cost, in a budget's operations, of parsing a character and of compiling a selector.
CHARACTER_COST: Final = 4
SELECTOR_COST: Final = 200
# The media queries that hold on a wide screen. A rule under any other condition is ignored.
_WIDE_SCREEN: Final = re.compile(r"(?:only|all|screen|and|\s|\(min-width:\s*+\d{1,3}px\))*+")
# A selector that depends on more than the tags, classes and ids of an element and its ancestors.
_CONTEXTUAL: Final = re.compile(r"(?i)[\[+~]|:(?!link|visited|hover|active)")


def inline_rules(events: list[Event], budget: Budget) -> None:
    """Prepend each element's rules to its `style` attribute, until `budget` is exhausted."""
    sheets = tuple(_extract_sheets(events))
    # `int` raises ValueError on thousands of digits, and the libraries recurse on nested input.
    with suppress(BudgetError, RecursionError, ValueError):
        for text in sheets:
            selector_count = text.count("{") + text.count(",")
            budget.consume_operations(CHARACTER_COST * len(text) + SELECTOR_COST * selector_count)
        matcher, is_contextual = _compile_sheets(sheets)
        root, sources = _build_tree(events if matcher.order else [], is_contextual)
        for wrapper in _wrap_elements(root, budget):
            style = "".join([style for *_, style in matcher.match(wrapper)])
            for attributes in sources[wrapper.etree_element] if style else ():
                budget.consume_operations(len(style) // CHARACTER_COST)
                attributes["style"] = style + attributes.get("style", "")


def _extract_sheets(events: list[Event]) -> Iterator[str]:
    remaining = iter(events)
    for event in remaining:
        if isinstance(event, tuple) and event[0] == "style":  # its text and its end tag follow
            text = "".join(map(str, takewhile(lambda each: isinstance(each, str), remaining)))
            if _matches_media(event[1].get("media", "")):
                yield text


def _build_tree(events: list[Event], is_contextual: bool) -> tuple[Element, dict[Element, Any]]:
    """The document, and for each element the attributes of the start tags that it stands for.

    Unless a selector `is_contextual`, siblings that match alike share an element, which is faster.
    """
    path = [root := Element("document")]
    elements: dict[object, Element] = {}
    sources = defaultdict(list)
    for index, event in enumerate(events):
        if isinstance(event, str):
            path[-1].text = event
        elif event is None:
            path.pop()
        else:
            tag, attributes = event
            names = attributes.get("class"), attributes.get("id"), "href" in attributes
            key = index if is_contextual else (path[-1], tag, names)
            if key not in elements:
                copy = {name: value[:MAX_VALUE_LENGTH] for name, value in attributes.items()}
                elements[key] = SubElement(path[-1], tag, copy)
            path.append(elements[key])
            sources[path[-1]].append(attributes)
    return root, sources


def _matches_media(queries: str) -> bool:
    return any(map(_WIDE_SCREEN.fullmatch, queries.lower().split(",")))


@lru_cache(maxsize=32)  # a sender's messages share their style sheets
def _compile_sheets(sheets: tuple[str, ...]) -> tuple[Matcher, bool]:
    """The rules, and whether any selector is contextual."""
    matcher, is_contextual = Matcher(), False
    for rule in chain.from_iterable(map(_parse_rules, sheets)):
        nodes = tinycss2.parse_blocks_contents(rule.content)
        nodes = [node for node in nodes if node.type == "declaration"]
        style = "".join(
            f"{node.serialize()};" for node in nodes if PROPERTY_NAME.match(node.lower_name)
        )
        # Browsers skip an invalid rule too. The libraries raise many types of exception on one.
        with suppress(Exception):
            for selector in compile_selector_list(rule.prelude) if style else ():
                if not selector.pseudo_element:
                    matcher.add_selector(selector, style)
            is_contextual |= bool(style and _CONTEXTUAL.search(tinycss2.serialize(rule.prelude)))
    return matcher, is_contextual


def _parse_rules(source: str | list[Any]) -> Iterator[Any]:
    for node in tinycss2.parse_stylesheet(source, skip_comments=True):
        if node.type == "qualified-rule":
            yield node
        elif node.type == "at-rule" and node.lower_at_keyword == "media":
            is_matched = _matches_media(tinycss2.serialize(node.prelude))
            yield from _parse_rules(node.content or "") if is_matched else ()


def _wrap_elements(root: Element, budget: Budget) -> Iterator[ElementWrapper]:
    class MeteredWrapper(ElementWrapper):  # type: ignore[misc]
        """Matching can take exponential time, so each attribute that it reads has a cost."""

        def __getattribute__(self, name: str) -> Any:
            value = object.__getattribute__(self, name)
            budget.consume_operations(1 + len(value) if type(value) in {list, tuple} else 1)
            return value

        @property
        def ancestors(self) -> Iterator[ElementWrapper]:  # the library's recurses at each level
            wrapper = self
            while wrapper := wrapper.parent:
                yield wrapper

    for top_level_element in root:
        yield from MeteredWrapper.from_html_root(top_level_element).iter_subtree()
