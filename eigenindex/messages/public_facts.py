"""The facts of messages that may be shown to people who cannot read the source.

A fact that is not named here is left out of whatever a flow run tells a Prefect server. Add a name
only if no message ever gives it a cell of the source, or text from a library that has read one.
"""

# The names of columns, settings, periods, segments and files, and other words of the definition.
_NAMES = """
    address after amount asker before by cap choices column command component components earlier
    extra file folder format hint holder key keys kind known label log matrix method methods missing
    name names noun options path pattern period periods pillar place query results role segment
    segments sheets since stored table target title type unknown version view views way when
"""

# Counts, shares, limits and statistics that have no unit of an indicator.
_FIGURES = """
    agreeing attempts auc bound correlation count cv_rmse excluded fold free indicators kept kmo
    least left limit lost models more most moved n needed number of own pairs pid r r_squared
    ranked ratings rows run run_id runs seconds share size spearman step total usual wait width
"""

PUBLIC_EVERYWHERE = frozenset(_NAMES.split() + _FIGURES.split())

# Facts whose names could as well stand for a value, by the message in which they do not.
PUBLIC_IN = {
    "address.block_unread": {"why"},
    "address.unusable": {"why"},
    "check.syntax": {"why"},
    "dask.unreachable": {"error"},
    "database.cannot_open": {"why"},
    "database.cannot_spill": {"why"},
    "database.file_failed": {"why"},
    "database.out_of_memory": {"why"},
    "direction.declared": {"w"},
    "direction.name_and_line": {"line"},
    "export.bad_ending": {"end"},
    "export.apostrophes": {"marked"},
    "fit.equal_eigenvalues": {"first", "second", "value"},
    "fit.no_first_component": {"value"},
    "gate.drain": {"now", "peak"},
    "gate.period_misspelt": {"others"},
    "gate.rank_correlation": {"found"},
    "gate.source_change": {"old", "new"},
    "keys.reserved": {"old", "new"},
    "ledger.other_type": {"old", "new"},
    "notice.indefinite": {"largest"},
    "notice.influence": {"entity", "largest"},
    "notice.pair": {"a", "b"},
    "notice.ranks_moved": {"c"},
    "notice.revised_by": {"largest"},
    "notice.spherical": {"p"},
    "notice.verdict": {"lowest"},
    "notice.weak_signs": {"which"},
    "notice.weighed_by_level": {"levels"},
    "os.*": {"text"},
    "phrase.either": {"one", "other"},
    "phrase.with_figure": {"figure"},
    "postgres.refused": {"reason"},
    "query_files.hidden": {"call"},
    "query_files.narrowed": {"call"},
    "query_files.replaced": {"call"},
    "results.left_in_log": {"why"},
    "s3.denied": {"reason"},
    "skip.drift": {"cells"},
    "source.delta_feature": {"feature"},
    "source.dropped": {"reason"},
    "source.repeated_value": {"shown"},
    "source.two_kinds": {"one", "other"},
}
