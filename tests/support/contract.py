"""An HTTP client that holds every answer to proto/openapi.yaml."""

import functools
import json
import re

import yaml
from jsonschema import Draft202012Validator

from support.daemon import ROOT, Daemon

SPEC = yaml.load((ROOT / "proto/openapi.yaml").read_text(), Loader=yaml.CSafeLoader)


def resolve(node):
    if "$ref" not in node:
        return node
    return functools.reduce(dict.get, node["$ref"].split("/")[1:], SPEC)


def operation_for(path, method):
    for template, operations in SPEC["paths"].items():
        if re.fullmatch(re.sub(r"{\w+}", "[^/]+", template), path.split("?")[0]):
            return operations.get(method.lower())
    return None


def check_answer(path, method, status, headers, body):
    operation = operation_for(path, method)
    if status == 200:
        content = operation["responses"]["200"]["content"]
    else:
        content = SPEC["components"]["responses"]["Error"]["content"]
    schema = content[headers.get_content_type()].get("schema")
    if schema:
        Draft202012Validator({**schema, "components": SPEC["components"]}).validate(
            json.loads(body)
        )


class CheckedDaemon(Daemon):
    def request(self, path, method="GET", headers=None):
        answer = super().request(path, method, headers)
        if method not in ("HEAD", "OPTIONS"):
            check_answer(path, method, *answer)
        return answer

    def error(self, path, method="GET", headers=None):
        """The status, code and message of a request that must fail."""
        status, _, body = self.request(path, method, headers)
        assert status != 200, body
        error = json.loads(body)["error"]
        return status, error["code"], error["message"]
