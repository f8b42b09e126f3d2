"""botocore's models of the services."""

import functools
import re

import botocore
import botocore.session

# By the name in a signature's scope, which is also the prefix of IAM actions.
SERVICES = {"ec2": "ec2", "iam": "iam", "sts": "sts", "elasticfilesystem": "efs", "route53": "route53",
            "fsx": "fsx", "pricing": "pricing", "servicequotas": "service-quotas"}
PREFIXES = {service: prefix for prefix, service in SERVICES.items()}

session = botocore.session.get_session()


@functools.cache
def model(service):
    return session.get_service_model(service)


@functools.cache
def operation(service, action):
    return model(service).operation_model(action)


@functools.cache
def actions(service):
    """Maps boto3's method names to actions."""
    return {botocore.xform_name(action): action for action in model(service).operation_names}


@functools.cache
def documented_filters(shape):
    """The names that the API reference lists for a Filters member."""
    names = set(re.findall(r"<li>\s*<p>\s*<code>([^<]+)</code>", shape.documentation))
    names.update(re.findall(r"You can also use <code>([^<]+)</code>", shape.documentation))
    return {"tag:" if name == "tag" or name.startswith("tag:") else name.strip() for name in names}
