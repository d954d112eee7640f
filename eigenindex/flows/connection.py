"""Saying plainly what is wrong when the Prefect server cannot be used."""

import httpx
from prefect.client.orchestration import get_client
from prefect.settings import get_current_settings

from eigenindex.errors import EigenindexError, redacted
from eigenindex.messages import msg


def require_server(otherwise: str) -> None:
    """Raise unless a Prefect API answers. `otherwise` is what unsetting PREFECT_API_URL does."""
    advice = msg("Check that the address ends in /api")
    try:
        with get_client(sync_client=True, httpx_settings={"timeout": 10}) as client:
            # An address without /api answers too, with the UI's page.
            client.hello().json()
        return
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        cause: str = msg("it answered with status {status}", status=status)
        if status in (401, 403):
            advice = msg("Set PREFECT_API_AUTH_STRING or PREFECT_API_KEY")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause, advice = str(error).rstrip(".") or msg("it did not answer"), msg("Start it")
    except ValueError:
        cause = msg("the answer is not Prefect's")
    raise EigenindexError(
        msg(
            "Cannot use the Prefect server at {address}: {cause}. "
            "{advice}, or unset PREFECT_API_URL to {otherwise}.",
            address=api_address(),
            cause=cause,
            advice=advice,
            otherwise=otherwise,
        )
    )


def lost_server(error: BaseException) -> EigenindexError:
    """The error for a server that failed after it had answered."""
    cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
    return EigenindexError(
        msg(
            "The Prefect server at {address} stopped working: {cause}. Check it, and start again.",
            address=api_address(),
            cause=cause,
        )
    )


def api_address() -> str:
    """The API's address, without any password in it."""
    return _public(str(get_current_settings().api.url))


def ui_address() -> str:
    """The UI's address, without any password in it."""
    return _public(str(get_current_settings().ui_url))


def _public(address: str) -> str:
    return redacted(address).replace("***@", "")
