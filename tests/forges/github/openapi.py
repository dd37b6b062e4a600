"""GitHub's own description of its API, which requests and replies must follow."""

import json
from functools import cache, reduce
from pathlib import Path

from jsonschema import Draft4Validator, validators

BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "null": None}
MISSING = object()


@cache
def _load(path):
    def as_json_schema(node):
        return {"anyOf": [{"type": "null"}, node]} if node.get("nullable") is True else node

    return json.loads(Path(path).read_bytes(), object_hook=as_json_schema)


class Description:
    def __init__(self, path):
        self.document = _load(path)

        def follow(validator, reference, value, _):
            yield from validator.descend(value, self.resolve({"$ref": reference}))

        self._validator = validators.extend(Draft4Validator, {"$ref": follow})

    def resolve(self, node):
        while "$ref" in node:
            node = reduce(dict.__getitem__, node["$ref"].split("/")[1:], self.document)
        return node

    def errors(self, schema, value):
        return [f"{error.json_path}: {error.message[:200]}" for error in self._validator(schema).iter_errors(value)]

    def request_errors(self, method, template, query, body):
        operation = self.document["paths"][template][method.lower()]
        parameters = {item["name"]: item["schema"] for item in map(self.resolve, operation.get("parameters", []))}
        errors = [f"unknown parameter {name}" for name in query if name not in parameters]
        for name in query.keys() & parameters.keys():
            is_number = self.resolve(parameters[name]).get("type") == "integer"
            errors += self.errors(parameters[name], int(query[name]) if is_number else query[name])
        if body is not None:
            schema = self.resolve(operation["requestBody"]["content"]["application/json"]["schema"])
            errors += self.errors(schema, body)
            errors += [f"unknown field {name}" for name in body if name not in schema.get("properties", body)]
        return errors

    def reply_schema(self, method, template, status):
        """None for a reply without a body. Raises KeyError for a status that is not described."""
        reply = self.resolve(self.document["paths"][template][method.lower()]["responses"][str(status)])
        return reply.get("content", {}).get("application/json", {}).get("schema")

    def complete(self, schema, value=MISSING):
        """The value with blanks for the required fields that it lacks."""
        schema = self.resolve(schema)
        for part in schema.get("allOf", ()):
            value = self.complete(part, value)
        if (options := schema.get("anyOf") or schema.get("oneOf")) and "properties" not in schema:
            if options[0] == {"type": "null"}:
                return None if value in (None, MISSING) else self.complete(options[1], value)
            completed = (self.complete(option, value) for option in options)
            return next((one for one in completed if not self.errors(schema, one)), value)
        if value is MISSING:
            kind = schema.get("type", "object")
            value = schema["enum"][0] if "enum" in schema else BLANKS.get(kind[-1] if type(kind) is list else kind, {})
        if isinstance(value, list):
            return [self.complete(schema.get("items", {}), item) for item in value]
        if isinstance(value, dict):
            properties, names = schema.get("properties", {}), dict.fromkeys([*value, *schema.get("required", ())])
            return {name: self.complete(properties.get(name, {}), value.get(name, MISSING)) for name in names}
        return value
