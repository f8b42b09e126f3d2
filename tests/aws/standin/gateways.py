"""Ways out of a private subnet: NAT gateways with their elastic addresses, and gateway endpoints."""

from . import interfaces, network, supply
from .call import handles
from .cloud import ACCOUNT, new_id
from .errors import Refusal, invalid, not_emulated
from .listing import listing


@handles("ec2")
def allocate_address(call):
    if len(call.all("elastic-ip")) >= supply.quota(call, supply.ADDRESSES):
        raise Refusal("AddressLimitExceeded", "The maximum number of addresses has been reached.")
    interfaces.check_public_room(call.cloud, 1)
    return call.add("elastic-ip", {"PublicIp": call.cloud.public_addresses.popleft(), "Domain": "vpc",
                                   "PublicIpv4Pool": "amazon", "NetworkBorderGroup": call.region}).view(call)


@handles("ec2")
def release_address(call):
    address = call.get("elastic-ip")
    if address["AssociationId"]:
        raise Refusal("InvalidIPAddress.InUse", f"Address {address['PublicIp']} is in use.")
    call.cloud.public_addresses.append(address["PublicIp"])
    call.cloud.remove(address)


def _add_nat(call):
    subnet, address = call.get("subnet"), call.get("elastic-ip")
    interfaces.check_room(subnet, 1)
    nat = call.add("natgateway", {
        "SubnetId": subnet.id, "VpcId": subnet["VpcId"], "State": "pending", "ConnectivityType": "public",
        "CreateTime": call.cloud.date(), "NatGatewayAddresses": [{"AllocationId": address.id}]},
        address=address, interface=None)
    # AWS accepts these two mistakes, and lets the gateway fail afterwards.
    if address["AssociationId"]:
        outcome = {"State": "failed", "FailureCode": "Resource.AlreadyAssociated",
                   "FailureMessage": f"Elastic IP address [{address.id}] is already associated"}
    elif not network.gateway_of(call, subnet["VpcId"]):
        outcome = {"State": "failed", "FailureCode": "Gateway.NotAttached",
                   "FailureMessage": f"Network {subnet['VpcId']} has no Internet gateway attached"}
    else:
        nat.interface = interfaces.create(call, subnet, [], "nat_gateway")
        nat.interface.public_ip = address["PublicIp"]
        address.data.update(AssociationId=new_id("eipassoc"), NetworkInterfaceId=nat.interface.id)
        outcome = {"State": "available",
                   "NatGatewayAddresses": [address.data | {"PrivateIp": nat.interface["PrivateIpAddress"]}]}
    call.cloud.later(nat, "nat", lambda: nat.data.update(outcome))
    return nat


@handles("ec2")
def create_nat_gateway(call):
    return {"NatGateway": call.once(lambda: _add_nat(call)).view(call), "ClientToken": call.params.get("ClientToken")}


@handles("ec2")
def delete_nat_gateway(call):
    nat = call.get("natgateway")

    def finish():
        nat["State"] = "deleted"
        if nat.interface:
            interfaces.delete(call.cloud, nat.interface)
            nat.address.data.update(AssociationId=None, NetworkInterfaceId=None)

    if nat["State"] not in ("deleting", "deleted"):
        nat["State"] = "deleting"
        call.cloud.later(nat, "nat", finish)
    return {"NatGatewayId": nat.id}


def _add_endpoint(call):
    vpc, service = call.get("vpc"), call.need("ServiceName")
    if call.params.get("VpcEndpointType", "Gateway") != "Gateway":
        raise not_emulated("endpoints other than gateways")
    if service not in (f"com.amazonaws.{call.region}.s3", f"com.amazonaws.{call.region}.dynamodb"):
        raise Refusal("InvalidServiceName", f"The Vpc Endpoint Service '{service}' does not exist")
    tables = [call.get("route-table", one) for one in call.params.get("RouteTableIds", [])]
    for table in tables:
        if table["VpcId"] != vpc.id:
            raise invalid(f"route table {table.id} and vpc {vpc.id} belong to different networks")
        if any(table.id in other["RouteTableIds"] for other in call.where("vpc-endpoint", ServiceName=service)):
            raise Refusal("RouteAlreadyExists", f"route table {table.id} already has a route to {service}")
    return call.add("vpc-endpoint", {
        "VpcId": vpc.id, "ServiceName": service, "VpcEndpointType": "Gateway", "State": "available", "OwnerId": ACCOUNT,
        "RouteTableIds": [table.id for table in tables], "CreationTimestamp": call.cloud.date(),
        "PolicyDocument": call.params.get("PolicyDocument")})


@handles("ec2")
def create_vpc_endpoint(call):
    endpoint = call.once(lambda: _add_endpoint(call))
    return {"VpcEndpoint": endpoint.view(call), "ClientToken": call.params.get("ClientToken")}


@handles("ec2")
def delete_vpc_endpoints(call):
    for endpoint in {call.get("vpc-endpoint", one) for one in call.params["VpcEndpointIds"]}:
        call.cloud.remove(endpoint)
    return {"Unsuccessful": []}


@handles("ec2")
def describe_prefix_lists(call):
    return listing(call, enumerate(
        {"PrefixListId": f"pl-0000000{number}", "PrefixListName": f"com.amazonaws.{call.region}.{service}",
         "Cidrs": ranges}
        for number, (service, ranges) in enumerate(
            {"dynamodb": ["192.0.2.0/25"], "s3": ["192.0.2.128/26", "192.0.2.192/26"]}.items())))
