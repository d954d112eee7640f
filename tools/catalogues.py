"""Keep the catalogues in step with the source: ``python dev.py messages [NEW_LANGUAGE ...]``.

The source is checked against the English in locales/en/. Each translation gains an empty entry
for every new code, loses those that are gone, and is marked fuzzy where the English has changed.
A translated entry follows its code to whichever part of the catalogue has it.
"""

import ast
import errno
import re
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from string import Formatter
from typing import get_args

from babel.messages.catalog import Catalog
from babel.messages.pofile import read_po, write_po
from pydantic_core.core_schema import ErrorType

from eigenindex.messages.message import part_of
from eigenindex.messages.notices import COMPOSED

PACKAGE = Path(__file__).resolve().parents[1] / "eigenindex"
LOCALES = PACKAGE / "messages" / "locales"

Entries = dict[str, list[str]]  # the forms of each code


@dataclass(frozen=True)
class Use:
    """A call that makes a message. A code like ``term.*`` stands for ``f"term.{name}"``."""

    place: str
    code: str
    facts: set[str | None]  # None among them for `**facts`


def english() -> Entries:
    """The English catalogue."""
    return {
        f"{subject}.{name}": [text] if isinstance(text, str) else [text["one"], text["other"]]
        for path in sorted(LOCALES.glob("en/*.toml"))
        for subject, entries in tomllib.loads(path.read_text(encoding="utf-8")).items()
        for name, text in entries.items()
    }


def _nodes(package: Path) -> Iterator[tuple[str, ast.AST]]:
    """Every node of the source, with its file. A page's expressions are read as Python."""
    for path in sorted([*package.rglob("*.py"), *package.rglob("*.html")]):
        text, file = path.read_text(encoding="utf-8"), path.relative_to(package).as_posix()
        if path.suffix == ".html":
            calls = (re.findall(r"\bsay\([^()]*\)", line) for line in text.splitlines())
            text = "\n".join(map(";".join, calls))
        yield from ((file, node) for node in ast.walk(ast.parse(text)))


def _uses(file: str, call: ast.Call) -> Iterator[Use]:
    # A `Language` is `say` in the reports. Elsewhere that name prints.
    language = "self" if file == "messages/language.py" else file.startswith("report/") and "say"
    place, facts = f"{file}:{call.lineno}", {one.arg for one in call.keywords}
    called = "say" if getattr(call.func, "attr", "") == "say" else getattr(call.func, "id", None)
    if called in ("msg", "refusal", language):
        yield from (Use(place, code, facts) for code in _codes(call.args[0]))
    elif getattr(call.func, "attr", None) in ("warn", "inform"):
        kinds = (kind for kind in _codes(call.args[0]) if kind not in COMPOSED)
        yield from (Use(place, f"notice.{kind}", facts) for kind in kinds)


def _codes(node: ast.expr) -> list[str]:
    match node:
        case ast.Constant(str(code)):
            return [code]
        case ast.IfExp():
            return _codes(node.body) + _codes(node.orelse)
        case ast.JoinedStr([ast.Constant(str(subject)), ast.FormattedValue()]):
            return [f"{subject}*"]
    return [ast.unparse(node)]


def source_faults(entries: Entries, package: Path = PACKAGE) -> list[str]:
    """Codes without an entry, facts that do not fill one, and entries that nothing uses.

    An entry in a family is used if the source has its name as a string, a keyword or a function,
    or pydantic or the system has a fault of that name.
    """
    nodes = list(_nodes(package))
    names = {node.value for _, node in nodes if isinstance(node, ast.Constant)} | {"*"}
    names |= {node.arg for _, node in nodes if isinstance(node, ast.keyword)}
    names |= {node.name for _, node in nodes if isinstance(node, ast.FunctionDef)}
    names |= set(errno.errorcode.values())
    names |= {fault.removesuffix("_type") for fault in get_args(ErrorType)}
    # A test holds the entries of `help` against the commands' own texts.
    found, unused = [], dict.fromkeys(code for code in entries if not code.startswith("help."))
    for use in (use for f, node in nodes if isinstance(node, ast.Call) for use in _uses(f, node)):
        if use.code not in entries:
            found.append(f"no entry, at {use.place}: {use.code}")
            continue
        codes = [use.code]
        if use.code.endswith(".*"):
            subject = use.code[:-1]
            codes = [c for c in entries if c.startswith(subject) and c[len(subject) :] in names]
        for code in codes:
            unused.pop(code, None)
            wanted = {field[0] for text in entries[code] for field in _placeholders(text)}
            wanted |= {"n"} if len(entries[code]) > 1 and "names" not in wanted else set()
            if None not in use.facts and not wanted <= use.facts:
                found.append(f"facts are missing, at {use.place}: {code}")
    return found + [f"unused: {code}" for code in unused]


def plain_errors(package: Path = PACKAGE) -> list[str]:
    """The places where one of our errors is given English text instead of a message."""
    nodes = list(_nodes(package))
    classes = [node for _, node in nodes if isinstance(node, ast.ClassDef)]
    ours = {"EigenindexError"}
    while more := {c.name for c in classes if ours & set(map(ast.unparse, c.bases))} - ours:
        ours |= more
    return [
        f"{file}:{node.lineno}"
        for file, node in nodes
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) in ours
        if any(map(_is_plain, node.args))
    ]


def _is_plain(node: ast.expr) -> bool:
    if isinstance(node, ast.IfExp):
        return _is_plain(node.body) or _is_plain(node.orelse)
    return isinstance(node, ast.Constant | ast.JoinedStr | ast.BinOp)


def translations() -> list[Path]:
    """The folder of each language but English."""
    return sorted({file.parent for file in LOCALES.glob("*/*.po")})


def read(folder: Path) -> Catalog:
    """All parts of a translation as one catalogue. A language that has none is begun."""
    parts = []
    for path in sorted(folder.glob("*.po")):
        with path.open("rb") as file:
            parts.append(read_po(file, abort_invalid=True))
    if not parts:
        return Catalog(folder.name)
    whole = parts[0]
    for part in parts[1:]:
        for entry in part:
            if entry.id:
                whole[entry.id] = entry
    return whole


def _forms(text: str | tuple[str, ...] | list[str]) -> list[str]:
    return [text] if isinstance(text, str) else list(text)


def write(folder: Path, old: Catalog, entries: Entries) -> None:
    """Write a file for each part of the catalogue, in place of the folder's earlier files."""
    parts: dict[Path, Entries] = {}
    for code, forms in entries.items():
        subject = code.partition(".")[0]
        path = folder / f"{part_of(subject)}.po"
        parts.setdefault(path, {})[code] = forms
    folder.mkdir(exist_ok=True)
    for path, part in parts.items():
        _write_part(path, old, part)
    for path in set(folder.glob("*.po")) - parts.keys():
        path.unlink()


def _write_part(path: Path, old: Catalog, entries: Entries) -> None:
    """Write an entry for each code, under no more of a header than gettext needs."""
    new, known = Catalog(old.locale_identifier), {one.context: one for one in old}
    for code, forms in entries.items():
        before = known.get(code)
        texts = [*_forms(before.string if before else ""), *[""] * old.num_plurals]
        if len(forms) > 1:
            entry = new.add(tuple(forms), tuple(texts[: old.num_plurals]), context=code)
        else:
            entry = new.add(forms[0], texts[0], context=code)
        entry.flags.clear()  # Babel takes "90% of" for a printf format
        if before:
            entry.user_comments, entry.auto_comments = before.user_comments, before.auto_comments
            if not before.fuzzy:
                entry.auto_comments = []
            if texts[0] and (before.fuzzy or _forms(before.id) != forms):
                entry.flags.add("fuzzy")
                was = [f"The English was: {text}" for text in _forms(before.id)]
                entry.auto_comments = entry.auto_comments or was
    header = (
        f'msgid ""\nmsgstr ""\n"Language: {old.locale_identifier}\\n"\n'
        f'"Plural-Forms: {old.plural_forms}\\n"\n"Content-Type: text/plain; charset=utf-8\\n"\n\n'
    )
    with path.open("wb") as file:
        file.write(header.encode())
        write_po(file, new, width=100, omit_header=True)


def faults(catalog: Catalog, entries: Entries) -> list[str]:
    """What is untranslated, unused, out of date, or translated with other placeholders."""
    known = {one.context: one for one in catalog if one.id}
    found = [f"unused: {code}" for code in known if code not in entries]
    for code, forms in entries.items():
        wanted = set().union(*map(_placeholders, forms))
        # A form for one number need not show it.
        optional = {field for field in wanted if len(forms) > 1 and field[0] == "n"}
        if code not in known or not all(texts := _forms(known[code].string)):
            found.append(f"untranslated: {code}")
        elif known[code].fuzzy or _forms(known[code].id) != forms:
            found.append(f"the English has changed: {code}")
        elif any(_placeholders(text) | optional != wanted for text in texts):
            found.append(f"other placeholders: {code}")
    return found


def _placeholders(text: str) -> set[tuple[str | None, ...]]:
    return {tuple(field) for _, *field in Formatter().parse(text) if field[0] is not None}


def main(*languages: str) -> None:
    """Check the source, update every translation, and begin one for each of these languages."""
    entries = english()
    found = source_faults(entries)
    print(*found, f"en: {len(entries):,} entries, {len(found):,} to mend", sep="\n")
    for folder in sorted({*translations(), *(LOCALES / code for code in languages)}):
        write(folder, read(folder), entries)
        found = faults(read(folder), entries)
        print(*found, f"{folder.name}: {len(found):,} to mend", sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
