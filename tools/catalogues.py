"""Keep the catalogues in step with the source: ``python dev.py messages [NEW_LANGUAGE ...]``.

Each catalogue gains an empty entry for every new template, and loses those that nothing uses.
"""

import ast
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from string import Formatter

import jinja2
from babel.messages.catalog import Catalog
from babel.messages.pofile import read_po, write_po

PACKAGE = Path(__file__).resolve().parents[1] / "eigenindex"
LOCALES = PACKAGE / "messages" / "locales"

Key = tuple[str | None, str]  # a context and a template


@dataclass
class Template:
    """What the source says of a template: its plural, and the files that use it."""

    many: str | None = None
    files: list[str] = field(default_factory=list)


def templates(package: Path = PACKAGE) -> dict[Key, Template]:
    """Every template in the source, file by file."""
    found: dict[Key, Template] = {}
    for path in sorted([*package.rglob("*.py"), *package.rglob("*.html")], key=Path.as_posix):
        file, text = path.relative_to(package).as_posix(), path.read_text(encoding="utf-8")
        for context, one, many in _in_python(file, text) if file[-3:] == ".py" else _in_page(text):
            template = found.setdefault((context, one), Template())
            template.many = template.many or many
            template.files = list(dict.fromkeys([*template.files, file]))
    return found


def _in_python(file: str, text: str) -> Iterator[tuple[str | None, str, str | None]]:
    # A `Language` is `say` in the reports. Elsewhere that name prints.
    language = "self" if file == "messages/language.py" else file.startswith("report/") and "say"
    calls = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call))
    for call in sorted(calls, key=lambda node: (node.lineno, node.col_offset)):
        name = getattr(call.func, "id", None)
        if name in ("msg", "refusal"):
            yield None, _literal(file, call.args[0]), None
        elif name == "plural":
            yield None, _literal(file, call.args[0]), _literal(file, call.args[1])
        elif name == "counted":
            noun = _literal(file, call.args[1])
            yield None, f"{{n:,}} {noun}", f"{{n:,}} {noun}s"
        elif name == language:
            given = (_literal(file, one.value) for one in call.keywords if one.arg == "context")
            yield next(given, None), _literal(file, call.args[0]), None


def _literal(file: str, node: ast.expr) -> str:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    raise ValueError(f"{file}:{node.lineno}: a template must be a literal: {ast.unparse(node)}")


def _in_page(text: str) -> Iterator[tuple[str | None, str, None]]:
    for call in jinja2.Environment().parse(text).find_all(jinja2.nodes.Call):
        if getattr(call.node, "name", None) == "say":
            given = (one.value.as_const() for one in call.kwargs if one.key == "context")
            yield next(given, None), call.args[0].as_const(), None


def plain_errors(package: Path = PACKAGE) -> list[str]:
    """The places where one of our errors is given English text instead of a message."""
    trees = {path: ast.parse(path.read_text(encoding="utf-8")) for path in package.rglob("*.py")}
    nodes = [(path, node) for path, tree in sorted(trees.items()) for node in ast.walk(tree)]
    classes = [node for _, node in nodes if isinstance(node, ast.ClassDef)]
    ours = {"EigenindexError"}
    while more := {c.name for c in classes if ours & set(map(ast.unparse, c.bases))} - ours:
        ours |= more
    return [
        f"{path.relative_to(package).as_posix()}:{node.lineno}"
        for path, node in nodes
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ours
        if any(map(_is_plain, node.args))
    ]


def _is_plain(node: ast.expr) -> bool:
    if isinstance(node, ast.IfExp):
        return _is_plain(node.body) or _is_plain(node.orelse)
    return isinstance(node, ast.Constant | ast.JoinedStr | ast.BinOp)


def read(path: Path) -> tuple[Catalog, dict[Key, list[str]]]:
    """A catalogue, and the forms of each entry. A file that is not there is begun."""
    if not path.exists():
        return Catalog(path.stem), {}
    with path.open("rb") as file:
        catalog = read_po(file, abort_invalid=True)
    forms = {
        (one.context, one.id[0] if one.pluralizable else one.id): (
            list(one.string) if one.pluralizable else [one.string]
        )
        for one in catalog
        if one.id and not one.fuzzy
    }
    return catalog, forms


def write(path: Path, old: Catalog, forms: dict[Key, list[str]], used: dict[Key, Template]) -> None:
    """Write an entry for each template in use, under no more of a header than gettext needs."""
    new = Catalog(old.locale_identifier)
    for (context, one), template in used.items():
        known = forms.get((context, one), [""])
        entry = new.add(one, known[0], [(file, None) for file in template.files], context=context)
        if template.many:
            entry.id, entry.string = (one, template.many), (*known, *[""] * old.num_plurals)
            entry.string = entry.string[: old.num_plurals]
        entry.flags.clear()  # Babel takes "90% of" for a printf format
        if (before := old.get(one, context)) is not None:
            entry.user_comments = before.user_comments
            if before.fuzzy:
                entry.string, entry.flags = before.string, {"fuzzy"}
    header = (
        f'msgid ""\nmsgstr ""\n"Language: {old.locale_identifier}\\n"\n'
        f'"Plural-Forms: {old.plural_forms}\\n"\n"Content-Type: text/plain; charset=utf-8\\n"\n\n'
    )
    with path.open("wb") as file:
        file.write(header.encode())
        write_po(file, new, width=100, omit_header=True, include_lineno=False)


def faults(forms: dict[Key, list[str]], used: dict[Key, Template]) -> list[str]:
    """What is untranslated, unused, or translated with other placeholders."""
    found = [f"unused: {one!r}" for context, one in forms if (context, one) not in used]
    for (context, one), template in used.items():
        texts, place = forms.get((context, one), [""]), template.files[0]
        wanted = _placeholders(one) | _placeholders(template.many or "")
        # A form for one number need not show it.
        optional = {found for found in wanted if template.many and found[0] == "n"}
        if not all(texts):
            found.append(f"untranslated, in {place}: {one!r}")
        elif any(_placeholders(text) | optional != wanted for text in texts):
            found.append(f"other placeholders, in {place}: {one!r}")
    return found


def _placeholders(text: str) -> set[tuple[str | None, ...]]:
    return {tuple(field) for _, *field in Formatter().parse(text) if field[0] is not None}


def main(*languages: str) -> None:
    """Update every catalogue, and begin one for each of these languages."""
    used = templates()
    for path in sorted({*LOCALES.glob("*.po"), *(LOCALES / f"{code}.po" for code in languages)}):
        write(path, *read(path), used)
        found = faults(read(path)[1], used)
        print(*found, f"{path.name}: {len(used):,} entries, {len(found):,} to mend", sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
