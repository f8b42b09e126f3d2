"""The controller on a real head, under its own role, against an unkind EC2. Only the head boots."""

import os
import subprocess
import time

import pytest

import shapes
from driver import PROGRAM, eventually
from people import SLOW

pytestmark = pytest.mark.xdist_group("boots")


@pytest.fixture
def bring_up(alice, boots):
    boots.only = lambda instance: instance["tags"]["muster:part"] == "head"

    def with_groups(groups, **settings):
        alice.describe(groups, head={"image": "preinstalled-12"}, storage={"data": {"size": "8G"}}, **settings)
        alice("up", "--yes")

    return with_groups


def nodes_of(alice, group, *states):
    return [one for one in alice.instances("node", *states) if one["tags"]["muster:group"] == group]


def await_nodes(alice, group, count):
    eventually(lambda: len(nodes_of(alice, group)) == count and
               sum(node["group"] == group for node in alice.nodes().values()) == count, 60 * SLOW)
    return nodes_of(alice, group)


def launches_of(alice, group):
    return [call for call in alice.called("RunInstances")
            if {"Key": "muster:group", "Value": group} in call["params"]["TagSpecifications"][0]["Tags"]]


def test_each_type_gets_its_image_its_network_and_its_true_shape(alice, account, bring_up):
    bring_up({"arm": {"type": "c7g.4xlarge"}, "gpu": {"type": "g5.12xlarge"}, "efa": {"type": "c5n.18xlarge"},
              "metal": {"type": "c6i.metal"}, "many": {"type": "c7i.large", "max": 1000}})
    shown = alice.sh("scontrol show node efa-1")
    assert "CoresPerSocket=36" in shown and "ThreadsPerCore=2" in shown and "CPUTot=72" in shown
    assert 0.9 < int(alice.sh("sinfo -h -n efa-1 -p all -o %m")) / (192 * 1024) < 0.93
    assert "no group can ever fit" in alice.failure("exec", "--", "sbatch", "--gres=gpu:5", "--wrap", "true")
    plain = alice.sbatch("true", "--hold")
    assert alice.sh(f"squeue -h -j {plain} -o %f") == "[many|efa|metal|(kind=usual)]"
    for options in (["--constraint=arch=aarch64"], ["--gres=gpu:4"], ["-N2", "-p", "efa"], ["-p", "metal"]):
        alice.sbatch("true", *options)
    image = await_nodes(alice, "arm", 1)[0]["image"]
    assert account.aws("ec2", "describe_images", ImageIds=[image])["Images"][0]["Architecture"] == "arm64"
    for group, count in (("gpu", 1), ("metal", 1), ("efa", 2)):
        await_nodes(alice, group, count)
    (efa,) = [call["params"] for call in launches_of(alice, "efa")]
    assert efa["NetworkInterfaces"][0]["InterfaceType"] == "efa" and efa["Placement"]["GroupName"]
    assert efa["InstanceInitiatedShutdownBehavior"] == "terminate" and "IamInstanceProfile" not in efa

    account.set(latency={"RunInstances": 3}, rate_limits=False)
    alice.sbatch("true", "-N1000", "-p", "many")
    while not launches_of(alice, "many"):
        assert alice.sh("timeout 2 sinfo -h -p all -o %R") == "all"
    await_nodes(alice, "many", 1000)
    assert len(launches_of(alice, "many")) == 1

    alice("pause", "--yes")
    assert alice.instances("node") == []


def test_a_shortage_tries_zones_then_types_then_on_demand_and_says_so(alice, account, bring_up):
    groups = {name: {"type": "c7i.large", "spot": "prefer"} for name in ("zone", "kind", "market", "none")}
    bring_up({**groups, "only": {"type": "m7i.large", "spot": True}})
    home = alice.head()["zone"]

    def first_job_in(group, capacity):
        account.set(capacity=capacity)
        job = alice.sbatch("true", "-N3", "-p", group)
        return job, {(one["type"], one["zone"] == home, one["spot"]) for one in await_nodes(alice, group, 3)}

    job, got = first_job_in("zone", {f"c7i.large/{home}/spot": 2})
    assert got == {("c7i.large", False, True)} and "was sold out" in alice("why", job)
    job, got = first_job_in("kind", {"c7i.large/*/spot": 0})
    assert got == {("c8i.large", True, True)} and "a spot c8i.large" in alice("why", job)
    job, got = first_job_in("market", {"*/*/spot": 0})
    assert got == {("c7i.large", True, False)} and "an on-demand c7i.large" in alice("why", job)

    job = alice.sbatch("true", "-N3", "-p", "only")
    eventually(lambda: "no room for 3 spot m7i.large" in alice("why", job))
    assert nodes_of(alice, "only") == []
    account.set(capacity={})
    await_nodes(alice, "only", 3)


def test_a_job_over_the_quota_gets_nothing_and_small_jobs_get_what_there_is(alice, account, bring_up):
    bring_up({"wide": {"type": "c7i.xlarge"}, "narrow": {"type": "c7i.large"}})
    eventually(lambda: alice.instances("node"))
    account.set(quotas={"L-1216C47A": 12})
    job = alice.sbatch("true", "-N3", "-p", "wide")
    eventually(lambda: "quota" in alice("why", job))
    time.sleep(4)
    assert nodes_of(alice, "wide") == [] and len(launches_of(alice, "wide")) <= 3
    alice.sbatch("true", "--array=1-10", "--exclusive", "-p", "narrow")
    await_nodes(alice, "narrow", 4)


def test_lost_replies_stale_listings_and_a_killed_controller_double_and_lose_nothing(alice, account, boots, bring_up):
    bring_up({"a": {"type": "c7i.large"}, "b": {"type": "m7i.large"}, "c": {"type": "r7i.large"}})
    eventually(lambda: alice.instances("node") and alice.called("CreateSnapshot"))
    account.set(lag=2, page_size=2)
    account.fault("RunInstances", code="RequestLimitExceeded", status=503, times=2)
    account.fault("RunInstances", lose_reply=True, times=3)
    first = alice.sbatch("true", "-N3", "-p", "a")
    await_nodes(alice, "a", 3)

    account.set(latency={"RunInstances": 2})
    alice.sbatch("true", "-N2", "-p", "b")
    eventually(lambda: nodes_of(alice, "b"))
    boots.run(alice.head()["id"], "systemctl kill --kill-whom=main --signal=KILL muster").check_returncode()
    await_nodes(alice, "b", 2)

    account.fault("DescribeInstances", code="InternalFailure", status=400, times=2)
    eventually(lambda: alice.json("status")["problems"])
    eventually(lambda: not alice.json("status")["problems"])
    assert alice.called("TerminateInstances") == [] and len(alice.instances("node")) == 6

    account.set(transition={"instance": 3}, lag=0)
    lost = nodes_of(alice, "a")[0]["id"]
    alice("cancel", first)
    account.reclaim(lost)
    eventually(lambda: any("Spot" in event["message"] for event in alice.events("failed")))


def test_a_node_that_never_joins_is_shown_until_aws_confirms_its_end(alice, account, bring_up):
    bring_up({"a": {"type": "c7i.large"}}, boot_timeout="2s")
    account.set(transition={"instance": 3})
    job = alice.sbatch("true")
    eventually(lambda: nodes_of(alice, "a", "shutting-down"))
    assert alice.nodes()["a-1"]["state"] == "stopping"
    assert "did not join" in alice("why", job)
    eventually(lambda: len(launches_of(alice, "a")) == 2)


def test_an_administrators_role_with_the_printed_policy_is_enough_and_reaches_no_further(alice, account, boots):
    boots.only = lambda instance: instance["tags"].get("muster:part") == "head"
    vpc, _ = shapes.own_network(account, private=False)
    alice.describe(head={"image": "preinstalled-12"}, network={"vpc": vpc}, roles={"head": "hpc-head"},
                   storage={"data": {"size": "8G"}})
    shapes.make_role(account, "hpc-head", alice.take_least_policy()["head role"])
    alice("up", "--yes")
    alice.sbatch("true")
    (node,) = await_nodes(alice, "small", 1)
    assert node["public_ip"] and alice.called("CreateRole") == []

    def may(action, tags):
        return account.aws("iam", "simulate_principal_policy", ActionNames=[action],
                           PolicySourceArn=f"arn:aws:iam::{account.ID}:role/hpc-head", ContextEntries=[
                               {"ContextKeyName": key, "ContextKeyValues": [value], "ContextKeyType": "string"}
                               for key, value in tags.items()])["EvaluationResults"][0]["EvalDecision"] == "allowed"

    assert may("ec2:TerminateInstances", {"aws:ResourceTag/muster:cluster": "lab"})
    assert not may("ec2:TerminateInstances", {"aws:ResourceTag/muster:cluster": "other"})
    assert not may("ec2:CreateTags", {"aws:RequestTag/muster:cluster": "lab"})


def test_the_provider_keeps_its_contract(alice, account):
    alice.describe({"small": {"type": "c7i.large"}})
    alice.make()
    account.set(lag=0.5, page_size=2, transition={"instance": 0.2})
    time.sleep(0.5)
    with subprocess.Popen([PROGRAM.parent / "tests/contract_tests", "aws", alice.home / "aws/lab/site.json"],
                          env={**os.environ, **alice.env}) as contract:
        while contract.poll() is None:
            for one in alice.instances("node"):
                account.set_console(one["id"], "booted")
            time.sleep(0.1)
    assert contract.returncode == 0 and len(alice.called("RunInstances")) >= 5
