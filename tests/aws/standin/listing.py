"""Pages, and the Describe calls that are alike for every kind of EC2 resource."""

import base64
import itertools
import json
import zlib

import botocore

from . import schema
from .call import HANDLERS
from .errors import Refusal, Violation, invalid
from .filters import matcher

BAD_TOKEN = {"ec2": "InvalidPaginationToken", "pricing": "InvalidNextTokenException", "efs": "BadRequest",
             "fsx": "BadRequest"}
PLAIN = {"Vpcs": "vpc", "Subnets": "subnet", "InternetGateways": "internet-gateway", "RouteTables": "route-table",
         "SecurityGroups": "security-group", "SecurityGroupRules": "security-group-rule", "NatGateways": "natgateway",
         "Addresses": "elastic-ip", "VpcEndpoints": "vpc-endpoint", "VpcPeeringConnections": "vpc-peering-connection",
         "Volumes": "volume", "NetworkInterfaces": "network-interface"}


def page_limit(call, asked):
    limits = [int(limit) for limit in (asked, call.principal and call.cloud.settings.page_size) if limit]
    return min(limits, default=None)


def page(call, numbered, view=lambda item: item, token="NextToken", size="MaxResults", default_size=None):
    """Returns one page of the views that are not None, and the next token.

    `numbered` yields (number, item) in rising order. The token holds a number, so pages stay right while items come and
    go, and a digest of the query, as it is valid for no other.
    """
    query = {name: value for name, value in call.params.items() if name not in (token, size)}
    digest = zlib.crc32(json.dumps([call.action, query], sort_keys=True).encode())
    start = 0
    if token in call.params:
        try:
            its_digest, start = map(int, base64.b64decode(call.params[token], validate=True).split()[1:])
        except ValueError:
            its_digest = None
        if its_digest != digest:
            raise Violation(BAD_TOKEN[call.service], f"The {token} is not valid for this request.")
    limit = page_limit(call, call.params.get(size, default_size))
    if call.principal and call.cloud.settings.page_size and next(call.cloud.pages_served) % 3 == 1:
        limit = 0
    views = ((number, seen) for number, item in numbered if number >= start and (seen := view(item)) is not None)
    items = [seen for _, seen in itertools.islice(views, limit)]
    following = next(views, None)
    # The first bytes encode as + and /, which a client must escape.
    return items, following and base64.b64encode(b"\xfb\xff\xfe %d %d" % (digest, following[0])).decode()


def listing(call, numbered, view=lambda item: item, shape=None, default_size=None):
    """The reply to an EC2 Describe call: filtered, and paged if the call has pages."""
    members = schema.operation("ec2", call.action).output_shape.members
    name = next(name for name in members if name != "NextToken")
    wanted = matcher(shape or members[name].member, call.params.get("Filters") or call.params.get("Filter") or [])

    def filtered(item):
        seen = view(item)
        return seen if wanted(seen) else None

    if "NextToken" not in members:
        return {name: [seen for _, item in numbered if (seen := filtered(item))]}
    if call.params.get("MaxResults", 5) < 5:
        raise invalid("Value for parameter maxResults is invalid. Expecting a value of at least 5.")
    items, token = page(call, numbered, filtered, default_size=default_size)
    return {name: items, "NextToken": token}


def describe(call, kind, keep=lambda resource: True, shape=None):
    ids = next((value for name, value in call.params.items() if name.endswith("Ids") and name != "OwnerIds"), None)
    if ids and "MaxResults" in call.params and kind in ("instance", "volume", "snapshot", "image", "security-group"):
        raise Refusal("InvalidParameterCombination", "A list of ids cannot be used with the parameter maxResults")
    resources = sorted({call.get(kind, one) for one in ids}, key=lambda one: one.serial) if ids else call.all(kind)
    numbered = ((one.serial, one) for one in resources if call.sees(one) and keep(one))
    return listing(call, numbered, lambda one: one.view(call), shape)


for _plural, _kind in PLAIN.items():
    HANDLERS["ec2", botocore.xform_name("Describe" + _plural)] = lambda call, kind=_kind: describe(call, kind)
