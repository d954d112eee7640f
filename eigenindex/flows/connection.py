"""Saying plainly what is wrong when the Prefect server cannot be used."""

import httpx
from prefect.client.orchestration import get_client
from prefect.settings import get_current_settings

from eigenindex.errors import EigenindexError, redacted


def require_server(otherwise: str) -> None:
    """Raise unless a Prefect API answers. `otherwise` is what unsetting PREFECT_API_URL does."""
    try:
        with get_client(sync_client=True, httpx_settings={"timeout": 10}) as client:
            # An address without /api answers too, with the UI's page.
            client.hello().json()
        return
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        cause = f"it answered with status {status}"
        advice = "Check that the address ends in /api"
        if status in (401, 403):
            advice = "Set PREFECT_API_AUTH_STRING or PREFECT_API_KEY"
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause, advice = str(error).rstrip(".") or "it did not answer", "Start it"
    except ValueError:
        cause, advice = "the answer is not Prefect's", "Check that the address ends in /api"
    raise EigenindexError(
        f"Cannot use the Prefect server at {api_address()}: {cause}. "
        f"{advice}, or unset PREFECT_API_URL to {otherwise}."
    )


def lost_server(error: BaseException) -> EigenindexError:
    """The error for a server that failed after it had answered."""
    cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
    return EigenindexError(
        f"The Prefect server at {api_address()} stopped working: {cause}. "
        "Check it, and start again."
    )


def api_address() -> str:
    """The API's address, without any password in it."""
    return _public(str(get_current_settings().api.url))


def ui_address() -> str:
    """The UI's address, without any password in it."""
    return _public(str(get_current_settings().ui_url))


def _public(address: str) -> str:
    return redacted(address).replace("***@", "")
