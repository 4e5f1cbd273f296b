"""Each field and filter of the schema, given what a script with a bug would send."""

import json
from urllib.parse import urlencode

import pytest
from django.db import transaction

from core.api.schema import JSON, schema
from tests.access.walk import client_of
from tests.access.world import ID, owners_work

pytestmark = pytest.mark.long

IN_QUERIES = ["", "-1", "1e400", "9" * 30, "NaN", "0001-01-01T00:00+14:00", "9999-12-31", "é'%\\"]
IN_BODIES = [None, "", -1, 10**30, [], {"a": 1}, "a\0b", "\ud83d", "x" * 300, "0001-01-01T00:00+14:00"]


def slips(path, operation, tried):
    """Addresses and bodies, each with one thing wrong."""
    address = path.format(id=ID, name="generalist")
    if "{id}" in path:
        yield from ((path.format(id=wrong), {}) for wrong in ("None", "9" * 30))
    for each in operation.get("parameters", []):
        if each["in"] == "query" and each not in tried:  # Many routes share `page` and its like.
            tried.append(each)
            yield from ((f"{address}?{urlencode({each['name']: value})}", {}) for value in IN_QUERIES)
    body = operation.get("requestBody", {}).get("content", {}).get(JSON)
    if body and body not in tried:
        tried.append(body)
        shape = schema()["components"]["schemas"][body["schema"]["$ref"].rpartition("/")[2]]
        sound = dict.fromkeys(shape.get("required", []), "1")
        yield from ((address, sound | {name: value}) for name in shape["properties"] for value in IN_BODIES)


def test_no_slip_is_a_server_error_and_each_refusal_says_why(db):
    client, failed, tried = client_of(owners_work()), [], []
    for path, operations in schema()["paths"].items():
        for method, operation in operations.items():
            for address, body in slips(path, operation, tried):
                with transaction.atomic():
                    answer = client.generic(method.upper(), address, json.dumps(body), JSON)
                    transaction.set_rollback(True)
                if answer.status_code >= 500 or (answer.status_code >= 400 and not answer.json()):
                    failed.append(
                        f"{method} {address} {body!r:.100}: {answer.exc_info and answer.exc_info[1]!r:.100}"
                    )
    assert not failed, "\n".join(failed)
