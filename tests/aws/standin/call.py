"""One call, with the caller's view of the account, and the table of handlers."""

import copy
import re

from . import backend
from .cloud import ACCOUNT, Resource, new_id, tag_dict
from .errors import Refusal, missing
from .kinds import BY_PREFIX, KINDS

HANDLERS = {}


def handles(service):
    """Registers a function under its own name, which is that of boto3's method."""
    def register(handler):
        HANDLERS[service, handler.__name__] = handler
        return handler
    return register


class Call:
    """With no principal it is the test's own call, which is spared every unkindness."""

    def __init__(self, cloud, service, action, region, params, principal=None):
        self.cloud, self.service, self.action, self.region, self.params = cloud, service, action, region, params
        self.principal = principal
        self.horizon = cloud.now - (cloud.settings.lag if principal else 0)

    def need(self, name):
        """For a parameter that the model calls optional only because it has an alternative."""
        if name not in self.params:
            raise missing(name)
        return self.params[name]

    def all(self, kind):
        return self.cloud.table(self.region, kind).values()

    def where(self, kind, **members):
        """What exists, whether or not the caller can see it yet."""
        return [resource for resource in self.all(kind)
                if not resource.gone and all(resource[name] == value for name, value in members.items())]

    def sees(self, resource):
        return resource.born <= self.horizon

    def find(self, kind, identifier):
        return self.cloud.table(self.region, kind).get(identifier)

    def get(self, kind, identifier=None):
        """By default the id is the parameter that usually names this kind."""
        about = KINDS[kind]
        identifier = self.need(about.key) if identifier is None else identifier
        resource = self.find(kind, identifier)
        if resource and self.sees(resource):
            return resource
        if not re.fullmatch(about.prefix + r"-([0-9a-f]{8}|[0-9a-f]{17})", identifier):
            raise Refusal(about.malformed, f'Invalid id: "{identifier}" (expecting "{about.prefix}-...")')
        raise Refusal(about.not_found, f"The {kind} ID '{identifier}' does not exist")

    def get_any(self, identifier):
        kind = BY_PREFIX.get(identifier.split("-")[0])
        if not kind:
            raise Refusal("InvalidID", f"The ID '{identifier}' is not valid")
        return self.get(kind, identifier)

    def tags_for(self, kind):
        return tag_dict([tag for one in self.params.get("TagSpecifications", []) if one.get("ResourceType") == kind
                         for tag in one.get("Tags", [])])

    def add(self, kind, data, identifier=None, record=Resource, **facts):
        if not identifier:
            identifier = data.setdefault(KINDS[kind].key, new_id(KINDS[kind].prefix))
        resource = record(kind, identifier, self.region, data, self.tags_for(kind), serial=next(self.cloud.serials),
                          born=self.cloud.now if self.principal else 0, **facts)
        self.cloud.table(self.region, kind)[identifier] = resource
        return resource

    def arn(self, kind, name):
        return f"arn:aws:ec2:{self.region}:{'' if kind in ('image', 'snapshot') else ACCOUNT}:{kind}/{name}"

    def moto(self):
        """Passes this call on. EC2's tags are kept only here."""
        params = {name: value for name, value in self.params.items() if name not in ("TagSpecifications", "DryRun")}
        return backend.call(self.service, self.action, self.region, **copy.deepcopy(params))

    def once(self, create, zone=None):
        """Returns what `create` made for this client token, now or before. With a zone, the token is that zone's."""
        token = self.params.get("ClientToken") or self.params.get("ClientRequestToken")
        if not token:
            return create()
        key = (self.region, zone, self.action, token)
        if key not in self.cloud.client_tokens:
            self.cloud.client_tokens[key] = (self.params, create())
        params, made = self.cloud.client_tokens[key]
        if params != self.params:
            raise Refusal("IdempotentParameterMismatch", "Arguments on this idempotent request are inconsistent with "
                          "arguments used in previous request(s).")
        return made
