"""Reading the Prefect Secret blocks in which a source's address may be kept.

A run does this once, just before it opens the source. Prefect is slow to import, so that happens
only if the definition names a block.
"""

import os

from eigenindex.errors import EigenindexError, refusal
from eigenindex.messages import msg
from eigenindex.schemas.definition import Definition


def read_blocks(definition: Definition) -> None:
    """Fill each block of the definition's source with what the server holds for it now.

    The blocks are changed in place, so that the secret stays out of every dump of the definition.
    """
    for block in definition.source.blocks:
        block.fill(_read_secret(block.block))


def _read_secret(name: str) -> str:
    """Fetch the text of a Secret block from the server at `PREFECT_API_URL`."""
    os.environ.setdefault("DO_NOT_TRACK", "1")  # Prefect reads it on import.
    import httpx
    from prefect.client.orchestration import get_client
    from prefect.exceptions import ObjectNotFound
    from prefect.settings import get_current_settings

    # Prefect would start a temporary server, with no blocks in it.
    if not get_current_settings().api.url:
        raise refusal("address.block_needs_server", name=name)
    try:
        with get_client(sync_client=True) as client:
            value = client.read_block_document_by_name(name, "secret").data.get("value")
    except ObjectNotFound:
        raise refusal("address.no_block", name=name) from None
    except (httpx.HTTPError, ValueError) as error:
        why = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        raise EigenindexError(msg("address.block_unread", name=name, why=why)) from None
    if not (isinstance(value, str) and value.strip()):
        raise refusal("address.block_not_text", name=name)
    return value.strip()
