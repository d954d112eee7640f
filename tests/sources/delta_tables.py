"""Delta tables written by the protocol's rules, for features that deltalake cannot write."""

import json
import struct
import uuid
import zlib

import pyarrow as pa
import pyarrow.parquet as pq

_Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"


def field(name, kind, **metadata):
    """A column in a table's schema."""
    return {"name": name, "type": kind, "nullable": True, "metadata": metadata}


def create(folder, fields, features=(), partitions=(), **configuration):
    """Begin a table without rows."""
    (folder / "_delta_log").mkdir(parents=True)
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7}
    protocol |= {"readerFeatures": list(features), "writerFeatures": list(features)}
    metadata = {
        "id": str(uuid.uuid4()),
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": fields}),
        "partitionColumns": list(partitions),
        "configuration": configuration,
    }
    commit(folder, {"protocol": protocol}, {"metaData": metadata})


def commit(folder, *actions):
    """Write the next version."""
    log = folder / "_delta_log"
    version = len(list(log.glob("*.json")))
    (log / f"{version:020}.json").write_text("\n".join(map(json.dumps, actions)))


def add(folder, rows, field_ids=None, row_group=None, **details):
    """Commit a file with the rows of a frame."""
    table = rows.to_arrow()
    if field_ids:
        numbered = zip(table.schema, field_ids, strict=True)
        fields = [old.with_metadata({"PARQUET:field_id": str(n)}) for old, n in numbered]
        table = table.cast(pa.schema(fields))
    file = folder / f"{uuid.uuid4()}.parquet"
    pq.write_table(table, file, row_group_size=row_group)
    action = {
        "path": file.name,
        "size": file.stat().st_size,
        "partitionValues": {},
        "modificationTime": 0,
        "dataChange": True,
        "stats": json.dumps({"numRecords": len(rows)}),
    }
    commit(folder, {"add": action | details})


def deletion_vector(folder, rows):
    """Write a file that marks up to 4,096 rows as deleted, and give its descriptor."""
    blocks = {}
    for row in sorted(rows):
        blocks.setdefault(row >> 16, []).append(row & 0xFFFF)
    # A roaring bitmap: a cookie, each block's key and size, each block's offset, and the values.
    bitmap = struct.pack("<II", 12346, len(blocks))
    for key, values in blocks.items():
        bitmap += struct.pack("<HH", key, len(values) - 1)
    offset = len(bitmap) + 4 * len(blocks)
    for values in blocks.values():
        bitmap += struct.pack("<I", offset)
        offset += 2 * len(values)
    for values in blocks.values():
        bitmap += struct.pack(f"<{len(values)}H", *values)
    # Delta's magic number, the number of bitmaps, and the upper half of this one's row numbers.
    data = struct.pack("<IQI", 1681511377, 1, 0) + bitmap
    name = uuid.uuid4()
    framed = b"\1" + struct.pack(">I", len(data)) + data + struct.pack(">I", zlib.crc32(data))
    (folder / f"deletion_vector_{name}.bin").write_bytes(framed)
    words = struct.unpack(">4I", name.bytes)
    encoded = "".join(_Z85[word // 85**power % 85] for word in words for power in range(4, -1, -1))
    return {
        "storageType": "u",
        "pathOrInlineDv": encoded,
        "offset": 1,
        "sizeInBytes": len(data),
        "cardinality": len(rows),
    }
