"""Names that are typed differently in different rows: `GDP.` for `GDP`, or 北京市 for 北京.

Left alone, they would split one entity or one series in two. They are mended in the draft's frame
at once, so that the keys can be found. The query mends only the columns that turn out to matter.
"""

import polars as pl

from eigenindex.database import sql
from eigenindex.importing.drafting.draft import Draft
from eigenindex.importing.groups import MOST_PLACES, same_places, short_name
from eigenindex.importing.shaping.roles import by_place, is_code
from eigenindex.importing.vocabulary import respellings
from eigenindex.messages import listed, msg

# For each column, the usual spelling of each name that is typed otherwise.
Respellings = dict[str, dict[str, str]]


def unify_spellings(draft: Draft) -> Respellings:
    """Give names that differ only in case, spacing or marks their commonest spelling.

    This is done only in columns where a third of the rows repeat a name. In a list of different
    names, two that are alike may well be two entities.
    """
    changes = {}
    for column in draft.frame:
        is_words = column.dtype == pl.String and not is_code(column)
        if is_words and 3 * column.n_unique() <= 2 * len(column):
            usual = respellings(column)
            if usual:
                changes[column.name] = usual
                draft.frame = draft.frame.with_columns(column.replace(usual))
    return changes


def unify_places(
    draft: Draft, entity: list[str], list_keys: list[str], changes: Respellings
) -> None:
    """Take 北京 and 北京市 for one place, if no list has both, and add that to `changes`.

    A list is the rows of one period or series. `list_keys` are the columns that tell lists apart.
    """
    if not list_keys:
        return
    for name in entity:
        names = draft.frame[name]
        if not _has_two_forms_of_a_place(names):
            continue
        rows = by_place(draft.frame[key] for key in list_keys).with_columns(name=names)
        lists = rows.drop_nulls("name").group_by(pl.exclude("name"), maintain_order=True).all()
        usual = same_places(lists["name"].to_list())
        if usual:
            draft.frame = draft.frame.with_columns(names.replace(usual))
            earlier = {old: usual.get(new, new) for old, new in changes.get(name, {}).items()}
            changes[name] = earlier | usual


def _has_two_forms_of_a_place(names: pl.Series) -> bool:
    if names.dtype != pl.String or names.n_unique() > MOST_PLACES:
        return False
    different = names.drop_nulls().unique()
    return len(set(map(short_name, different))) < len(different)


def respell_in_query(draft: Draft, columns: list[str], changes: Respellings) -> None:
    """Have the query do to these columns what was done to the frame, and say so."""
    for column in dict.fromkeys(columns):
        if column not in changes:
            continue
        pairs = changes[column].items()
        name = sql.name(column)
        cases = " ".join(f"WHEN {sql.text(old)} THEN {sql.text(new)}" for old, new in pairs)
        draft.query.replaced.append(f"CASE {name} {cases} ELSE {name} END AS {name}")
        shown = listed(msg("read.pair", old=old, new=new) for old, new in pairs)
        draft.source_notes.append(msg("draft.respelled", pairs=shown, name=column))
