"""FSx for Lustre, as far as its API goes. It serves no files."""

from . import interfaces
from .call import handles
from .cloud import ACCOUNT, new_id, tag_dict, tag_list
from .errors import Refusal
from .listing import page

THROUGHPUTS = {"PERSISTENT_1": (50, 100, 200), "PERSISTENT_2": (125, 250, 500, 1000)}


def system_of(call):
    if system := call.find("fsx", call.params["FileSystemId"]):
        return system
    raise Refusal("FileSystemNotFound", f"File system '{call.params['FileSystemId']}' does not exist.")


def _view(system):
    return {**system.data, "Tags": tag_list(system.tags)}


def _pass_through(call, system, state, then):
    system["Lifecycle"] = state
    call.cloud.later(system, "fsx", then)


def _create(call):
    params, lustre = call.params, call.params.get("LustreConfiguration", {})
    if params["StorageCapacity"] != 1200 and params["StorageCapacity"] % 2400:
        raise Refusal("BadRequest", "The storage capacity must be 1200, or a multiple of 2400.")
    if lustre.get("PerUnitStorageThroughput") not in THROUGHPUTS.get(lustre.get("DeploymentType"), (None,)):
        raise Refusal("InvalidPerUnitStorageThroughput", "That throughput is not valid for the deployment type.")
    try:
        (subnet,) = (call.get("subnet", one) for one in params["SubnetIds"])
        groups = [call.get("security-group", one) for one in params["SecurityGroupIds"]]
    except Refusal as refusal:
        raise Refusal("InvalidNetworkSettings", refusal.message) from None
    if not any(rule["IpProtocol"] == "-1" and rule["UserIdGroupPairs"]
               for group in groups for rule in group.permissions(call, egress=False)):
        raise Refusal("InvalidNetworkSettings", "The security groups do not permit Lustre's traffic on port 988.")
    identifier = new_id("fs")
    system = call.add("fsx", {
        "FileSystemId": identifier, "FileSystemType": params["FileSystemType"], "VpcId": subnet["VpcId"],
        "StorageCapacity": params["StorageCapacity"], "SubnetIds": [subnet.id],
        "DNSName": f"{identifier}.fsx.{call.region}.amazonaws.com",
        "LustreConfiguration": {**lustre, "MountName": "abcd2345"},
        "ResourceARN": f"arn:aws:fsx:{call.region}:{ACCOUNT}:file-system/{identifier}"},
        identifier, interface=interfaces.create(call, subnet, groups, "interface"))
    system.tags = tag_dict(params.get("Tags"))
    _pass_through(call, system, "CREATING", lambda: system.data.update(Lifecycle="AVAILABLE"))
    return system


@handles("fsx")
def create_file_system(call):
    return {"FileSystem": _view(call.once(lambda: _create(call)))}


@handles("fsx")
def describe_file_systems(call):
    systems = ((one.serial, one) for one in call.where("fsx"))
    items, token = page(call, systems, _view, "NextToken", "MaxResults", 100)
    return {"FileSystems": items, **({"NextToken": token} if token else {})}


@handles("fsx")
def update_file_system(call):
    system, size = system_of(call), call.params["StorageCapacity"]

    def grow():
        if system["Lifecycle"] != "AVAILABLE" or size % 2400 or size <= system["StorageCapacity"]:
            raise Refusal("BadRequest", "The storage capacity cannot be changed to that now.")
        _pass_through(call, system, "UPDATING", lambda: system.data.update(Lifecycle="AVAILABLE", StorageCapacity=size))

    call.once(grow)
    return {"FileSystem": _view(system)}


@handles("fsx")
def delete_file_system(call):
    system = system_of(call)
    if system["Lifecycle"] != "DELETING":
        _pass_through(call, system, "DELETING",
                      lambda: (interfaces.delete(call.cloud, system.interface), call.cloud.remove(system)))
    return {"FileSystemId": system.id, "Lifecycle": "DELETING"}
