#!/usr/bin/env python3
"""Prints src/analyzer/blame/owner/transfers.txt, from GObject Introspection's annotations.

Usage: transfers_from_gir.py FILE.gir...

transfers.h in that folder describes the lines.
"""

import sys
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

CORE = "{http://www.gtk.org/introspection/core/1.0}"
C = "{http://www.gtk.org/introspection/c/1.0}"
REGISTER_ARGUMENTS = 6
# The annotations say nothing about an untyped pointer. The others are sunk with no change of count.
MAY_BE_TAKEN = {"gpointer", "Variant", "ParamSpec"}


def type_name(value: Element) -> str:
    """Without its namespace. Empty for an array."""
    declared = value.find(f"{CORE}type")
    return "" if declared is None else declared.get("name", "").split(".")[-1]


def is_release(function: Element) -> bool:
    """Bindings never call these, so the annotations often say that they take nothing."""
    words = function.get(f"{C}identifier", "").split("_")
    return "unref" in words or "free" in words or (words[0], words[-1]) == ("g", "destroy")


def argument_facts(function: Element, callbacks: set[str]) -> Iterator[str]:
    parameters = function.findall(f"{CORE}parameters/*")
    has_notify = any(type_name(parameter) == "DestroyNotify" for parameter in parameters)
    has_callback = any(type_name(parameter) in callbacks for parameter in parameters)
    for number, parameter in enumerate(parameters[:REGISTER_ARGUMENTS], 1):
        name = type_name(parameter)
        if number == 1 and is_release(function):
            yield "releases 1"
        elif parameter.find(f"{CORE}varargs") is not None:
            if "variant" in function.get(f"{C}identifier", ""):
                yield from (f"may-take {n}" for n in range(number, REGISTER_ARGUMENTS + 1))
        elif parameter.get("direction") == "out" or name in ("utf8", "filename", "Error"):
            continue
        elif parameter.get("transfer-ownership") == "full" or (name == "gpointer" and has_notify):
            yield f"takes {number}"
        elif name == "gpointer" and has_callback:
            yield f"passes {number}"
        elif name in MAY_BE_TAKEN and parameter.tag == f"{CORE}parameter":
            yield f"may-take {number}"


def lends_result(function: Element, counted: set[str]) -> bool:
    """A floating result is annotated as lent too, so only getters are believed."""
    result = function.find(f"{CORE}return-value")
    return (
        result is not None
        and result.get("transfer-ownership") == "none"
        and type_name(result) in counted
        and function.tag != f"{CORE}constructor"
        and "get" in function.get(f"{C}identifier", "").split("_")
    )


def main() -> None:
    spaces = [
        space for path in sys.argv[1:] for space in ElementTree.parse(path).iter(f"{CORE}namespace")
    ]
    counted = {
        item.get("name", "")
        for space in spaces
        for item in space
        if item.tag in (f"{CORE}class", f"{CORE}interface", f"{CORE}record")
    }
    callbacks = {
        item.get("name", "") for space in spaces for item in space.findall(f"{CORE}callback")
    }
    lines = set()
    for space in spaces:
        lines.add(space.get(f"{C}symbol-prefixes", "").split(",")[0].split("_")[0] + "_*")
        for function in space.iter():
            name = function.get(f"{C}identifier")
            if name:
                lines.update(f"{name} {fact}" for fact in argument_facts(function, callbacks))
            if name and lends_result(function, counted):
                lines.add(f"{name} lends")
    print("# Written by packaging/transfers_from_gir.py, from the ownership annotations in these")
    print("# files, which each library generates from its own source:")
    for space in spaces:
        print(f"#   {space.get('name')}-{space.get('version')}.gir")
    print("\n".join(sorted(lines)))


if __name__ == "__main__":
    main()
