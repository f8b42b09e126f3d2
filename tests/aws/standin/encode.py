"""Writes replies and errors in each service's own format. An answer is (status, headers, body)."""

import datetime
import functools
import json
import urllib.parse
import uuid
from xml.sax.saxutils import escape

from . import schema

PROLOGUE = '<?xml version="1.0" encoding="UTF-8"?>\n'
ROUTE53 = "https://route53.amazonaws.com/doc/2013-04-01/"


def text_of_time(moment):
    return moment.astimezone(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")


def reply(service, action, result):
    operation, metadata = schema.operation(service, action), schema.model(service).metadata
    status, request_id, protocol = operation.http.get("responseCode", 200), uuid.uuid4(), metadata["protocol"]
    shape = operation.output_shape
    if protocol.endswith("json"):
        body = "" if status == 204 else json.dumps(result, default=datetime.datetime.timestamp)
        return _answer(service, status, body)
    parts = []
    if shape:
        _members(shape, result, parts)
    inner = "".join(parts)
    if protocol == "ec2":
        inner = f"<requestId>{request_id}</requestId>{inner if shape else '<return>true</return>'}"
    elif protocol == "query":
        inner = f"<{action}Result>{inner}</{action}Result>" if shape else ""
        inner += f"<ResponseMetadata><RequestId>{request_id}</RequestId></ResponseMetadata>"
    namespace = metadata.get("xmlNamespace", ROUTE53) + ("/" if protocol == "ec2" else "")
    return _answer(service, status, f'{PROLOGUE}<{action}Response xmlns="{namespace}">{inner}</{action}Response>')


def error(service, refusal):
    code, message, status, request_id = refusal.code, refusal.message, refusal.status, uuid.uuid4()
    if service == "efs":
        body = json.dumps({"ErrorCode": code, "Message": message, **refusal.details})
        return _answer(service, status, body, {"x-amzn-ErrorType": code + ":"})
    if service in ("fsx", "pricing", "service-quotas"):
        return _answer(service, status, json.dumps({"__type": code, "Message": message}))
    inner = f"<Code>{code}</Code><Message>{escape(message)}</Message>"
    if service == "ec2":
        body = f"<Response><Errors><Error>{inner}</Error></Errors><RequestID>{request_id}</RequestID></Response>"
    else:
        namespace = schema.model(service).metadata.get("xmlNamespace", ROUTE53)
        body = (f'<ErrorResponse xmlns="{namespace}"><Error><Type>{"Sender" if status < 500 else "Receiver"}</Type>'
                f"{inner}</Error><RequestId>{request_id}</RequestId></ErrorResponse>")
    return _answer(service, status, PROLOGUE + body)


def _answer(service, status, body, headers=None):
    kind = {"json": "application/x-amz-json-1.1", "rest-json": "application/json"}.get(
        schema.model(service).metadata["protocol"], "text/xml;charset=UTF-8")
    return status, {"Content-Type": kind, "x-amzn-RequestId": str(uuid.uuid4()), **(headers or {})}, body.encode()


@functools.cache
def _elements(shape):
    return {name: (member.serialization.get("name", name), member) for name, member in shape.members.items()
            if "location" not in member.serialization}


def _members(shape, value, parts):
    elements = _elements(shape)
    for name, item in value.items():
        if item is not None and name in elements:
            _element(*elements[name], item, parts)


def _element(tag, shape, value, parts):
    parts.append(f"<{tag}>")
    if shape.type_name == "structure":
        _members(shape, value, parts)
    elif shape.type_name == "list":
        for item in value:
            _element(shape.member.serialization.get("name", "member"), shape.member, item, parts)
    elif shape.name == "policyDocumentType":
        parts.append(urllib.parse.quote(value if isinstance(value, str) else json.dumps(value), safe=""))
    elif isinstance(value, bool):
        parts.append("true" if value else "false")
    elif isinstance(value, datetime.datetime):
        parts.append(text_of_time(value))
    else:
        parts.append(escape(str(value)))
    parts.append(f"</{tag}>")
