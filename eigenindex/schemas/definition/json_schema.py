"""A JSON Schema of the definition, with which editors complete keys and mark mistakes."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from eigenindex.schemas.definition import Definition, fields

# The loader keeps scalars as text, but an editor reads `2020` and `true` as YAML does.
_SCALAR: JsonSchemaValue = {"type": ["string", "number", "boolean"], "minLength": 1}
_OFF: JsonSchemaValue = {"enum": ["off", "no", False]}
_SWITCH: JsonSchemaValue = {"enum": [True, False, "on", "off", "yes", "no"]}


class _AsWritten(GenerateJsonSchema):
    """Describes what the validators accept, which is more than the fields' types say."""

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        described = super().str_schema(schema)
        described.pop("pattern", None)
        return described | {"type": _SCALAR["type"]}

    def bool_schema(self, schema: core_schema.BoolSchema) -> JsonSchemaValue:
        return dict(_SWITCH)

    def tagged_union_schema(self, schema: core_schema.TaggedUnionSchema) -> JsonSchemaValue:
        described = super().tagged_union_schema(schema)  # a switch is text too
        return {"anyOf" if key == "oneOf" else key: one for key, one in described.items()}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        described = super().model_schema(schema)
        short: fields.Shorthand = schema["cls"].shorthand
        others = [described["properties"][short.key]] if short.key else []
        others += [{"enum": list(short.words)}] if short.words else []
        others += [_OFF] if short.can_be_off else []
        return {"anyOf": [described, *others]} if others else described

    def function_before_schema(
        self, schema: core_schema.BeforeValidatorFunctionSchema
    ) -> JsonSchemaValue:
        described = super().function_before_schema(schema)
        function = schema["function"]["function"]
        if function is fields.as_list:
            return {"anyOf": [described, described.get("items", _SCALAR)]}
        if function is fields.OrOff.func:
            return {"anyOf": [described, _OFF]}
        return described


def json_schema() -> dict[str, Any]:
    """The schema of this version's definitions. It checks keys one by one, not their conflicts."""
    schema = Definition.model_json_schema(schema_generator=_AsWritten)
    indicators = schema["properties"]["indicators"]
    mapping = {"type": "object", "additionalProperties": indicators["additionalProperties"]}
    schema["properties"]["indicators"] = {
        "description": indicators["description"],
        "anyOf": [mapping, {"type": "array", "items": {"anyOf": [_SCALAR, mapping]}}],
    }
    return {"$schema": GenerateJsonSchema.schema_dialect, **schema}
