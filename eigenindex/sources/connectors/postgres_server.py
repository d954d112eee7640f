"""A Postgres address: logging in there, and telling the faults that may pass from those that stay.

A server words its errors in its own language, so they are told apart by their SQLSTATE. Only the
words of libpq, which the driver brings along without translations, are ever matched.
"""

import asyncio
import getpass
import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from eigenindex.errors import EigenindexError, refusal
from eigenindex.messages import Message
from eigenindex.sources.connectors.addresses import Address, concealed
from eigenindex.sources.connectors.remote import dropped_connection, import_extra

# Stricter than libpq, which takes the rest of a password with a bare @ or / for the host.
_HOST = r"(?:[\w.%-]*|\[[\w:.%]+\])(?::\d+)?"
_ADDRESS = re.compile(
    r"postgres(?:ql)?://(?:(?P<user>[^\s:@/]*)(?::(?P<password>[^\s@/]*))?@)?"
    rf"(?P<host>{_HOST}(?:,{_HOST})*)(?:/(?P<dbname>[^@?]*))?"
    r"(?:\?(?P<options>(?:\w+=[^\s&]*(?:&|$))*))?"
)
# What says which database it is, each with the variable that libpq falls back on.
_IDENTIFYING_SETTINGS = {
    "host": "PGHOST",
    "port": "PGPORT",
    "dbname": "PGDATABASE",
    "service": "PGSERVICE",
}
# In seconds. Without these, the wait for a server that has fallen silent would last hours.
_TIMEOUTS = {"connect_timeout": 15, "keepalives_idle": 30, "keepalives_interval": 10}

_LOGGED_IN = "00000"
# The codes of a server that is full, starting or stopping, from the appendix of its manual.
_BUSY_STATES = ("53300", "57P01", "57P02", "57P03")
# A query may also lose its connection, or conflict with a standby's recovery or with a writer.
_PASSING_STATES = (*_BUSY_STATES, "08", "40001", "40P01")
# How libpq says that a server was not reached, was lost, or is not yet the primary.
_CONNECTION_LOST = re.compile(
    "closed the connection|Is the server running|timeout expired|no connection to|"
    "could not (translate host|receive data|send data)|SSL SYSCALL|SSL error: unexp|"
    "has been closed unexp|session is read-only|server is in hot standby"
)
# What the driver puts before a server's message, and libpq before each address that it tried.
_DRIVER_PREFIX = re.compile(r"^.*(?:Failed to \w+ query|begin COPY|\[PGRES_\w+\]|\[libpq\]):? ")
_ATTEMPT = re.compile(r"connection to server (?:at|on socket) .*? failed: ")
# In every language, a server's message follows its severity, a colon and two spaces.
_SERVER_SAYS = re.compile(r"^[^:\n]+:  (.*)")
# Options that decide whom the password is given to. asyncpg would log in without heeding them.
_SECURITY_OPTIONS = (
    "channel_binding",
    "gssencmode",
    "hostaddr",
    "require_auth",
    "requirepeer",
    "service",
)


class Server:
    """The database at an address. It holds no connection."""

    def __init__(self, address: Address) -> None:
        self.address = address
        match = _ADDRESS.fullmatch(address.value)
        if not match:
            raise refusal("postgres.bad_address")
        parts = {name: text for name, text in match.groupdict().items() if text}
        options = re.findall(r"(\w+)=([^&]*)", parts.pop("options", ""))
        self._parts = parts | dict(options)

    def identity(self, *, as_written: bool = False) -> str:
        """Write the address that tells this database from another, without any password.

        If no database is named, Postgres takes the user's own. With `as_written` it is left out,
        as an earlier version stored it.
        """
        where = {
            name: self._setting(name, variable) for name, variable in _IDENTIFYING_SETTINGS.items()
        }
        if not (where["dbname"] or as_written):
            where["dbname"] = self._setting("user", "PGUSER")
        server = ":".join(filter(None, [where["service"], where["host"].lower(), where["port"]]))
        return f"postgresql://{server.removesuffix(':5432')}/{where['dbname']}"

    def _setting(self, name: str, variable: str) -> str:
        """Give a setting from the address, or else from libpq's variable for it."""
        return self._parts.get(name) or os.environ.get(variable, "")

    @contextmanager
    def cursor(self, place: Message, writing: tuple[str, ...] = ()) -> Iterator[Any]:
        """Log in, and give a cursor in a read-only transaction that sees one snapshot.

        Args:
            place: The source as messages name it.
            writing: The SQLSTATE codes that are taken to mean that the query tried to write.

        Raises:
            DroppedError: For a fault that may pass.
            InputError: For a refused login, or a query that cannot be run.
        """
        driver = import_extra("adbc_driver_postgresql.dbapi", "postgres")
        try:
            connection = driver.connect(self._url(), autocommit=True)
        except driver.Error as error:
            raise self._login_fault(str(error), place) from None
        try:
            with closing(connection), closing(connection.cursor()) as cursor:
                cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
                yield cursor
        except (driver.Error, OSError, pa.ArrowException) as error:
            raise self._query_fault(error, place, writing) from None

    def _url(self) -> str:
        """Add our own options to the address. Of two with one name, libpq takes the last."""
        options = [
            f"{name}={seconds}"
            for name, seconds in _TIMEOUTS.items()
            if name not in self._parts and f"PG{name.upper()}" not in os.environ
        ]
        options.append("client_encoding=UTF8")
        if "host" in self._parts and not self._parts.keys() & {"hostaddr", "service"}:
            # Otherwise PGHOSTADDR would send the password to another host than the address names.
            options.append("hostaddr=")
        url = self.address.value.rstrip("?&")
        if "?" in url:
            return "&".join([url, *options])
        return f"{url}?{'&'.join(options)}"

    def _login_fault(self, text: str, place: Message) -> EigenindexError:
        """Make our error from libpq's text about a login that failed."""
        # libpq tries one address after another until a server answers, so the last one counts.
        attempt = _ATTEMPT.split(text.partition("Failed to connect: ")[2] or text)[-1]
        answer = _SERVER_SAYS.match(attempt)
        if answer:
            reason = answer[1]
            may_pass = self._is_busy(reason)
        else:
            reason = attempt.partition("\n")[0]
            may_pass = bool(_CONNECTION_LOST.search(attempt))
        secrets = ["password", "sslpassword"]
        if self.address.stand_ins:
            secrets = list(self._parts)
        reason = self._with_stars_for(secrets, reason)
        if may_pass:
            return dropped_connection(place, reason)
        return refusal("postgres.refused", address=self.address.shown, reason=reason)

    def _is_busy(self, reason: str) -> bool:
        """Whether a server that refused a login did so only for now."""
        state = self._login_state()
        if state:
            return state in (*_BUSY_STATES, _LOGGED_IN)
        # Without the code, a refusal that names neither the user nor the database is not theirs.
        user = unquote(self._setting("user", "PGUSER")) or getpass.getuser()
        database = unquote(self._setting("dbname", "PGDATABASE")) or user
        return not any(re.search(rf"\b{re.escape(name)}\b", reason) for name in (user, database))

    def _login_state(self) -> str | None:
        """Log in once more with asyncpg, to learn the SQLSTATE that libpq does not give."""
        if any(
            self._setting(name, f"PG{name.upper().replace('_', '')}") for name in _SECURITY_OPTIONS
        ):
            return None
        # In a thread, because this one may have an event loop already.
        with ThreadPoolExecutor(1) as other_thread:
            return other_thread.submit(asyncio.run, _try_login(self.address.value)).result()

    def _query_fault(
        self, error: Exception, place: Message, writing: tuple[str, ...]
    ) -> EigenindexError:
        """Make our error from the driver's, for a fault after the login."""
        state = getattr(error, "sqlstate", None) or ""
        line = _DRIVER_PREFIX.sub("", str(error).partition("\n")[0])
        reason = self._with_stars_for(["password", "sslpassword"], _SERVER_SAYS.sub(r"\1", line))
        if state.startswith(_PASSING_STATES) or (not state and _CONNECTION_LOST.search(line)):
            return dropped_connection(place, reason)
        if state in writing:
            return refusal("source.query_writes")
        return refusal("source.cannot_read", place=place, reason=reason)

    def _with_stars_for(self, secrets: list[str], reason: str) -> str:
        """Hide some parts of the address, such as "password", wherever a reason has them."""
        values = [self._parts[name] for name in secrets if name in self._parts]
        if "host" in secrets:
            values += re.split(r"[,:]", self._parts.get("host", ""))
        stars = dict.fromkeys([*values, *map(unquote, values)], "***")
        return str(concealed(reason.strip(" .\t"), stars))


async def _try_login(url: str) -> str | None:
    """Give the SQLSTATE with which a login ends, or None if the server's answer is not known."""
    asyncpg = import_extra("asyncpg", "postgres")
    try:
        connection = await asyncpg.connect(url, timeout=_TIMEOUTS["connect_timeout"])
    except asyncpg.UndefinedObjectError:
        # It sends libpq's options as settings, which a server rejects only after the login.
        return _LOGGED_IN
    except asyncpg.ConnectionDoesNotExistError:
        return None  # This is also how it ends on a message that is not UTF-8.
    except asyncpg.PostgresError as error:
        return str(error.sqlstate)
    except (asyncpg.InterfaceError, asyncpg.InternalClientError, OSError, ValueError):
        return None
    connection.terminate()
    return _LOGGED_IN
