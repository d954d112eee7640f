"""Places on the servers in which a test keeps a table. Each is reached through a proxy."""

import io
import os
import uuid

from eigenindex.sources import opening, relations
from tests.sources.servers import HOST, PASSWORD, USER, Proxy, library, s3_variables

# Past what the Postgres driver reads on connecting, and well within the rows.
MIDWAY = 400_000


def as_bytes(content):
    """Bytes as they are, or a frame as a Parquet file."""
    if isinstance(content, bytes):
        return content
    file = io.BytesIO()
    content.write_parquet(file)
    return file.getvalue()


class Place:
    """Somewhere to keep a table. `${WHERE}` is its address, and `secrets` what that reveals."""

    def __init__(self, request, monkeypatch):
        for name in [name for name in os.environ if name.startswith(("AWS_", "PG"))]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        monkeypatch.setattr(opening, "RETRY_DELAYS", (0.0, 0.0))
        monkeypatch.setattr(relations, "_INSERTED_BYTES", 100_000)
        self.monkeypatch = monkeypatch
        self.secrets = [USER, PASSWORD, HOST]
        self.port = request.getfixturevalue(self.server)
        self.proxy = Proxy(self.port, MIDWAY)
        request.addfinalizer(self.proxy.close)
        self.move()

    def move(self):
        """Go to a new and empty place."""
        self.name = f"n{uuid.uuid4().hex}"
        self.secrets.append(self.name)
        self.prepare()
        self.log_in(PASSWORD)


class InPostgres(Place):
    server, source = "postgres_port", (("postgres", "${WHERE}"), ("table", "marts.t"))

    def url(self, port, database, password=PASSWORD):
        return f"postgresql://{USER}:{password}@{HOST}:{port}/{database}"

    def cursor(self, database=None):
        url = self.url(self.port, database or self.name)
        server = library("adbc_driver_postgresql.dbapi").connect(url, autocommit=True)
        return server, server.cursor()

    def execute(self, *statements, database=None):
        server, cursor = self.cursor(database)
        with server, cursor:
            for statement in statements:
                cursor.execute(statement)

    def prepare(self):
        self.execute(f"CREATE DATABASE {self.name}", database="postgres")
        self.execute("CREATE SCHEMA marts")

    def log_in(self, password):
        self.monkeypatch.setenv("WHERE", self.url(self.proxy.port, self.name, password))

    def write(self, frame):
        server, cursor = self.cursor()
        with server, cursor:
            cursor.adbc_ingest("t", frame.to_arrow(), "replace", db_schema_name="marts")


class OnS3(Place):
    server, source = "s3_port", (("parquet", "${WHERE}/*.parquet"),)

    def prepare(self):
        self.direct = {"allow_http": "true"} | {
            name.lower(): value
            for name, value in s3_variables(self.port).items()
            if name.startswith("AWS") and "EC2" not in name
        }
        self.monkeypatch.setenv("WHERE", f"s3://lake/{self.name}")

    def log_in(self, password):
        variables = s3_variables(self.proxy.port) | {"AWS_SECRET_ACCESS_KEY": password}
        for name, value in variables.items():
            self.monkeypatch.setenv(name, value)

    def put(self, key, content):
        """Store a frame as Parquet, or bytes as they are."""
        config = {name: value for name, value in self.direct.items() if name != "allow_http"}
        store = library("obstore.store").S3Store(
            "lake", config=config, client_options={"allow_http": True}
        )
        store.put(f"{self.name}/{key}", as_bytes(content))

    def write(self, frame):
        self.put("0.parquet", frame[:100])
        self.put("1.parquet", frame[100:])


class DeltaOnS3(OnS3):
    source = (("delta", "${WHERE}"),)

    def write(self, frame):
        options = {"mode": "overwrite", "schema_mode": "overwrite", "storage_options": self.direct}
        library("deltalake").write_deltalake(f"s3://lake/{self.name}", frame.to_arrow(), **options)
