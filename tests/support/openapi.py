"""Holds the daemon's answers to docs/routing/openapi.json."""

import json
import re

import jsonschema
from programs import ROOT

OPENAPI = json.loads((ROOT / "docs/routing/openapi.json").read_text())


def closed(schema):
    """The same schema, but refusing members that it does not describe."""
    if isinstance(schema, list):
        return [closed(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    extra = {"additionalProperties": False} if "properties" in schema else {}
    return extra | {key: closed(value) for key, value in schema.items()}


def described(daemon, path, method="GET", body=None, **headers):
    """Asks, and checks the answer against the OpenAPI file."""
    reply = daemon.ask(path, method, body, **headers)
    (template,) = (t for t in OPENAPI["paths"] if re.fullmatch(re.sub(r"{\w+}", "[^/]+", t), path.partition("?")[0]))
    response = OPENAPI["paths"][template][method.lower()]["responses"]["200"]
    if reply.status != 200:
        response = OPENAPI["components"]["responses"]["Error"]
        assert str(reply.status) in response["description"] and reply.json["code"] == reply.status
    schema = response["content"][reply.headers["Content-Type"]]["schema"]
    jsonschema.Draft202012Validator(closed({**schema, "components": OPENAPI["components"]})).validate(reply.json)
    return reply
