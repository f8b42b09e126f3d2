"""The routes under /_standin/, one method each. ../account.py says what they mean."""

import base64
import datetime
import uuid

from . import dispatch, images, policy, principals, schema, survey
from .call import Call
from .errors import Refusal
from .faults import Fault, Hold
from .validate import validate


def _as_parsed(shape, value):
    """Only what a reply would carry: the members that the model has, and that have a value."""
    if shape.type_name == "structure":
        return {name: _as_parsed(shape.members[name], item) for name, item in value.items()
                if item is not None and name in shape.members}
    return [_as_parsed(shape.member, item) for item in value] if shape.type_name == "list" else value


class Control:
    def __init__(self, front):
        self._front = front

    def _find(self, kind, identifier):
        for resource in self._front.cloud.everywhere(kind):
            if resource.id == identifier:
                return resource
        raise Refusal("NotFound", f"There is no {kind} {identifier}.")

    def _admit(self, principal):
        self._front.principals[principal.key] = principal
        return principal

    def user(self, name):
        user = self._admit(principals.user(name))
        return user.key, user.secret

    def reset(self):
        self._front.reset()

    def aws(self, service, method, region, params):
        action, cloud = schema.actions(service)[method], self._front.cloud
        operation = schema.operation(service, action)
        # What boto3 does for its caller.
        if action == "RunInstances" and "UserData" in params:
            params["UserData"] = base64.b64encode(params["UserData"].encode()).decode()
        if action == "CreateFileSystem":
            params.setdefault("CreationToken", str(uuid.uuid4()))
        if service == "route53":
            params |= {name: params[name].rpartition("/")[2] for name in params.keys() & {"Id", "HostedZoneId"}}
        validate(service, action, params)
        region = "us-east-1" if service in ("iam", "route53") else region
        dispatch.enter_region(cloud, region)
        result = dispatch.perform(Call(cloud, service, action, region, params))
        return _as_parsed(operation.output_shape, result) if operation.output_shape else {}

    def calls(self):
        return self._front.calls

    def violations(self):
        return self._front.violations

    def set_policy(self, document):
        if document is not None:
            policy.check(document)
        self._front.cloud.policy = document

    def fault(self, **fault):
        if fault["action"] != "*" and not any(fault["action"] in schema.model(service).operation_names
                                              for service in schema.PREFIXES):
            raise ValueError(f"there is no action {fault['action']}")
        self._front.faults.append(Fault(**fault))

    def hold_after(self, n):
        self._front.release()
        self._front.hold = Hold(n)

    def held(self):
        return self._front.hold.reached

    def release(self):
        self._front.release()

    def set(self, **settings):
        self._front.cloud.settings.update(settings)

    def inventory(self):
        return survey.inventory(self._front.cloud)

    def world(self):
        return survey.world(self._front.cloud)

    def reclaim(self, instance_id):
        self._find("instance", instance_id).terminate(self._front.cloud, "Server.SpotInstanceTermination")

    def powered_off(self, instance_id, boot):
        instance = self._find("instance", instance_id)
        # The news may be late, and the instance have been stopped and started again since.
        if instance["State"] in ("pending", "running") and instance.boots == boot:
            end = instance.stop if instance.on_shutdown == "stop" else instance.terminate
            end(self._front.cloud, "Client.InstanceInitiatedShutdown")

    def set_console(self, instance_id, text):
        self._find("instance", instance_id).console = text

    def role_credentials(self, instance_id):
        role = survey.role_of(self._find("instance", instance_id))
        if not role:
            return None
        session, now = self._admit(principals.role_session(role, instance_id)), self._front.cloud.date()
        return {"Code": "Success", "Type": "AWS-HMAC", "AccessKeyId": session.key, "SecretAccessKey": session.secret,
                "Token": session.token, "LastUpdated": f"{now:%Y-%m-%dT%H:%M:%SZ}",
                "Expiration": f"{now + datetime.timedelta(hours=6):%Y-%m-%dT%H:%M:%SZ}"}

    def image_ready(self, image_id):
        images.make_ready(self._find("image", image_id))
