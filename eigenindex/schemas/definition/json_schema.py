"""A JSON Schema of the definition, with which editors complete keys and mark mistakes.

pydantic derives a schema from the fields' types. The validators accept more than those types say,
such as shorthands and one name for a list, so this module widens the schema to match.
"""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from eigenindex.schemas.definition import Definition, fields

# The loader keeps scalars as text, but an editor reads `2020` and `true` as YAML does.
_SCALAR: JsonSchemaValue = {"type": ["string", "number", "boolean"], "minLength": 1}
_OFF: JsonSchemaValue = {"enum": ["off", "no", False]}
_SWITCH: JsonSchemaValue = {"enum": [True, False, "on", "off", "yes", "no"]}


def json_schema() -> dict[str, Any]:
    """Give the schema of this version's definitions. It checks each key, but no conflicts."""
    schema = Definition.model_json_schema(schema_generator=_AsWritten)

    # The indicators may also be a list, of names or of mappings.
    indicators = schema["properties"]["indicators"]
    as_mapping = {"type": "object", "additionalProperties": indicators["additionalProperties"]}
    as_list = {"type": "array", "items": {"anyOf": [_SCALAR, as_mapping]}}
    schema["properties"]["indicators"] = {
        "description": indicators["description"],
        "anyOf": [as_mapping, as_list],
    }
    return {"$schema": GenerateJsonSchema.schema_dialect, **schema}


class _AsWritten(GenerateJsonSchema):
    """pydantic calls one of these methods for each kind of type that it describes."""

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        """Let a name be any scalar."""
        described = super().str_schema(schema)
        described.pop("pattern", None)
        return described | {"type": _SCALAR["type"]}

    def bool_schema(self, schema: core_schema.BoolSchema) -> JsonSchemaValue:
        """Let a switch be a word such as `on`."""
        return dict(_SWITCH)

    def tagged_union_schema(self, schema: core_schema.TaggedUnionSchema) -> JsonSchemaValue:
        """Let a value fit several branches, as `yes` is both a switch and text."""
        described = super().tagged_union_schema(schema)
        if "oneOf" in described:
            described["anyOf"] = described.pop("oneOf")
        return described

    def field_title_should_be_set(self, schema: Any) -> bool:
        """Give no titles, which would only repeat the keys."""
        return False

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        """Add a section's shorthands."""
        described = super().model_schema(schema)
        shorthand: fields.Shorthand = schema["cls"].shorthand
        short_forms = []
        if shorthand.key:
            short_forms.append(described["properties"][shorthand.key])
        if shorthand.words:
            short_forms.append({"enum": list(shorthand.words)})
        if shorthand.can_be_off:
            short_forms.append(_OFF)
        if not short_forms:
            return described
        return {"anyOf": [described, *short_forms]}

    def function_before_schema(
        self, schema: core_schema.BeforeValidatorFunctionSchema
    ) -> JsonSchemaValue:
        """Add one item in place of a list, and `off` in place of a limit."""
        described = super().function_before_schema(schema)
        function = schema["function"]["function"]
        if function is fields.as_list:
            return {"anyOf": [described, described.get("items", _SCALAR)]}
        if function is fields.OrOff.func:
            return {"anyOf": [described, _OFF]}
        return described
