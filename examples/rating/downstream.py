"""A flow that runs after each publication of the rating, and writes the customers to watch."""

from pathlib import Path

import duckdb
from prefect import flow
from prefect.events import DeploymentEventTrigger

HERE = Path(__file__).parent


@flow
def watch_list(run_id: int) -> None:
    """Write the latest month's customers of the lowest grade."""
    with duckdb.connect(HERE / "rating_results.duckdb", read_only=True) as connection:
        connection.sql(
            "SELECT market, customer, month, score FROM rating_scores WHERE grade = 'E' "
            "AND month = (SELECT max(month) FROM rating_scores) ORDER BY score"
        ).write_csv(str(HERE / "watch_list.csv"))


if __name__ == "__main__":
    published = DeploymentEventTrigger(
        expect={"eigenindex.published"},
        match={"prefect.resource.id": "eigenindex.rating"},
        parameters={"run_id": "{{ event.payload.run_id }}"},
    )
    watch_list.serve("watch-list", triggers=[published], limit=1)
