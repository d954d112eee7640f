"""Tables on how columns outside the index go with it: supplementary ones, and a regression."""

from collections.abc import Iterator

from eigenindex.messages.language import Language
from eigenindex.report.blocks import Table
from eigenindex.report.listed_entities import MOST_COMPONENTS
from eigenindex.report.published import Published
from eigenindex.report.sections.prose import treatments


def tables_of_other_columns(run: Published, say: Language, most_terms: int) -> Iterator[Table]:
    """Give whichever of the two tables a run has, cut to a size that can be read."""
    if run.has_rows("supplementary"):
        yield supplementary(run, say, MOST_COMPONENTS)
    if run.has_rows("regression"):
        yield regression(run, say, most_terms)


def supplementary(run: Published, say: Language, most_components: int | None = None) -> Table:
    """Give each supplementary column's correlation with the score and the kept components."""
    stored = run.table("supplementary")["variable", "component", "correlation"]
    correlation_of = {(column, component): value for column, component, value in stored.rows()}
    numbers = range(1, run.kept + 1)[:most_components]
    headings = [say("model.column"), say.term("score")]
    headings += [say("model.pc", n=number) for number in numbers]
    rows = []
    for column in dict.fromkeys(stored["variable"]):
        with_components = [correlation_of[column, number] for number in numbers]
        name = run.names.in_source(column)
        rows.append([name, correlation_of[column, None], *with_components])
    note = say.joined(say("model.supplementary_note"), treatments.weighted_note(run, say))
    return Table.grid(say("model.supplementary"), headings, 3, rows, note)


def regression(run: Published, say: Language, most_terms: int | None = None) -> Table:
    """Give the coefficients of the regression on the components, in terms of the indicators."""
    (_, intercept), *terms = run.table("regression")["term", "coefficient"].rows()
    target = run.names.in_source(str(run.settings.regress))
    if run.settings.normalization == "zscore":
        notes = [say("model.regression_note", target=target)]
    else:
        notes = [say("model.regression_normalized", target=target), treatments.signs_note(run, say)]
    notes.append(say("model.regression_on", n=run.kept))
    notes.append(treatments.values_note(run, say))
    notes.append(treatments.weighted_note(run, say))
    if most_terms and len(terms) > most_terms:
        notes.append(say("model.first_terms", most=most_terms))
    headings = [say("model.term"), say("model.coefficient")]
    rows = [(say("model.intercept"), intercept), *terms[:most_terms]]
    return Table.grid(say("model.regression"), headings, "any", rows, say.joined(*notes))
