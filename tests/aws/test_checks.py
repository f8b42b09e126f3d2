"""What happens before anything is made."""

import hashlib
import json
import shutil
import subprocess

import pytest

import shapes
from driver import REPOSITORY
from people import changes


def test_the_price_is_shown_and_nothing_is_made_unasked(alice, account):
    alice.describe({"a": {"type": "c7i.large", "min": 1, "max": 11, "substitute": False}}, network={"nat": "dedicated"})
    price = alice.json("plan")["price"]
    items = {item["what"]: item["usd_per_hour"] for item in price["items"]}
    assert items["group a (10 c7i.large)"] == pytest.approx(10 * items["the min of a (1 c7i.large)"])
    assert items["a NAT gateway"] == 0.05 and items["100G for data"] == pytest.approx(8 / 730, abs=1e-6)
    assert price["max_usd_per_hour"] == pytest.approx(sum(items.values()))
    assert 0.15 < price["standing_usd_per_hour"] < 0.2
    said = alice.failure("up", status=2)
    assert "an hour without jobs" in said and "--yes" in said
    assert changes(account.calls()) == [] and alice.json("ls") == []


@pytest.mark.parametrize("template", ["teaching", "throughput", "mpi", "gpu"])
def test_each_template_of_the_wizard_makes_a_cluster_within_a_budget(alice, template):
    alice.write("muster.yaml", subprocess.check_output(["node", "--input-type=module", "-e", f"""
        import {{ answersOf, fileFor, templates }} from "./web/src/templates.ts";
        console.log(fileFor({{ ...answersOf(templates.{template}), provider: "aws" }}))"""], cwd=REPOSITORY, text=True))
    price = alice.json("plan")["price"]
    assert price["budget_usd"] == 100 and price["standing_usd_per_hour"] < 0.05 < 1 < price["max_usd_per_hour"]
    alice.make()
    assert alice.head()["type"] == "t3.small"


def test_no_file_is_needed_and_the_standing_cost_is_one_small_machine_and_its_disks(alice):
    plan = alice.json("plan", "--provider", "aws")
    assert [item["what"] for item in plan["price"]["items"] if item["standing"]] == [
        "the head (1 t3.small)", "100G for data"]
    assert "cheapest of" in plan["changes"][1]["detail"] and plan["price"]["budget_usd"] == 100

    asked = len(alice.called("GetProducts"))
    script = alice.write("job.sh", "#!/bin/sh\n#SBATCH -c 4 --gpus=1 -t 2:00:00\ntrue")
    alice.write("muster.yaml", "name: lab\nprovider: aws\nspot: true")
    machines = alice.json("inspect", script)["machines"]
    assert machines["prices"].startswith("AWS in us-east-1") and len(alice.called("GetProducts")) == asked
    assert machines["best"][0]["gpus"] == 1 and machines["best"][0]["spot"]


@pytest.mark.parametrize("settings, hint", [
    ({"groups": {"a": {"type": "c7i.lrage"}}}, "Did you mean 'c7i.large'?"),
    ({"groups": {"a": {"cpus": 4000}}}, "Name one with 'type:'"),
    ({"groups": {"a": {"type": "c7g.large"}}, "image": "preinstalled-12"}, "is for x86_64"),
    ({"image": "ami-0123456789abcdef0"}, "there is no image"),
    ({"head": {"type": "t4g.small"}}, "must be x86_64"),
    ({"head": {"type": "t3.nano"}}, "too small"),
    ({"network": {"vpc": "vpc-0123456789abcdef0"}}, "not all in one VPC"),
    ({"network": {"peer": "vpc-0123456789abcdef0"}}, "no VPC"),
    ({"dns": "lab.example.org"}, "no public Route 53 zone"),
])
def test_what_cannot_be_is_refused_with_its_cause(alice, account, settings, hint):
    alice.describe(**settings)
    assert hint in alice.failure("up", "--yes", status=2)
    assert changes(account.calls()) == []


def test_anothers_name_and_an_overlapping_network_are_left_alone(alice, account):
    settings = shapes.everything(account)
    zone = account.aws("route53", "list_hosted_zones")["HostedZones"][0]["Id"]
    account.aws("route53", "change_resource_record_sets", HostedZoneId=zone, ChangeBatch={"Changes": [{
        "Action": "CREATE", "ResourceRecordSet": {
            "Name": "www.example.org", "Type": "A", "TTL": 60, "ResourceRecords": [{"Value": "192.0.2.1"}]}}]})
    alice.describe(dns="www.example.org")
    assert "already in use" in alice.failure("up", "--yes", status=2)
    alice.describe(network={"peer": settings["network"]["peer"], "range": "172.31.0.0/16"})
    assert "overlaps" in alice.failure("up", "--yes", status=2)


def test_a_missing_permission_is_named_before_anything_is_made(alice, account):
    alice.describe()
    policy = alice.take_least_policy()["user"]
    assert alice.json("doctor")["ok"]
    account.set_policy(json.dumps(policy).replace("ec2:DeleteVpc\"", "ec2:DescribeVpcs\""))
    said = alice.failure("up", "--yes")
    assert "ec2:DeleteVpc" in said and "muster doctor" in said
    assert changes(account.calls()) == []


def test_a_power_user_is_told_about_roles_although_iam_will_not_say(alice, account):
    alice.describe()
    alice.refusals = ["iam"]
    account.set_policy({"Version": "2012-10-17", "Statement": [
        {"Effect": "Allow", "Action": "*", "Resource": "*"}, {"Effect": "Deny", "Action": "iam:*", "Resource": "*"}]})
    assert "iam:CreateRole" in alice.failure("up", "--yes")
    assert changes(account.calls()) == []


def test_a_low_quota_warns_with_a_draft_and_one_without_room_for_a_node_stops(alice, account):
    alice.describe({"a": {"type": "c7i.4xlarge", "max": 10}})
    account.set(quotas={"L-1216C47A": 32})
    assert "--quota-code L-1216C47A --desired-value 162" in alice("doctor")
    account.set(quotas={"L-1216C47A": 5})
    assert "from 18 to 162" in alice.failure("up", "--yes")
    assert changes(account.calls()) == []


def test_a_budget_that_storage_alone_would_spend_is_refused(alice, account):
    alice.describe(storage={"data": {"size": "2T"}})
    assert "leaves nothing for jobs" in alice.failure("up", "--yes")
    assert changes(account.calls()) == []


def test_credentials_come_from_a_profile_or_from_the_aws_command_line(alice, account):
    alice.describe()
    key, secret = alice.env.pop("AWS_ACCESS_KEY_ID"), alice.env.pop("AWS_SECRET_ACCESS_KEY")
    del alice.env["AWS_REGION"]
    assert "AWS_PROFILE" in alice.failure("plan")

    folder = alice.folder.parent / ".aws"
    folder.mkdir()
    (folder / "keys.json").write_text(json.dumps({"Version": 1, "AccessKeyId": key, "SecretAccessKey": secret}))
    (folder / "credentials").write_text(
        f"# mine\r\n[work]\r\naws_access_key_id={key}\r\naws_secret_access_key = {secret}\r\n")
    (folder / "config").write_text(f"[profile work]\ns3 =\n  region = nowhere\nregion = eu-west-1\n"
                                   f"[profile signed-in]\ncredential_process = cat {folder}/keys.json\n")
    alice.env["AWS_PROFILE"] = "work"
    assert alice.json("plan")["region"] == "eu-west-1"

    if not shutil.which("aws", path=alice.env["PATH"]):
        pytest.skip("the AWS command line is not installed")
    alice.env["AWS_PROFILE"] = "signed-in"
    assert alice.json("plan")["region"] == "us-east-1"


def test_an_sso_sign_in_is_used_until_it_expires(alice, account):
    """With the real AWS command line, and the cache that it has after signing in."""
    if not shutil.which("aws", path=alice.env["PATH"]):
        pytest.skip("the AWS command line is not installed")
    alice.describe()
    role = {"accountId": "123456789012", "roleName": "Researcher", "startUrl": "https://lab.example.org/start"}
    folder = alice.folder.parent / ".aws"
    (folder / "cli/cache").mkdir(parents=True)
    (folder / "config").write_text("[default]\nsso_start_url = {startUrl}\nsso_region = us-east-1\n"
                                   "sso_account_id = {accountId}\nsso_role_name = {roleName}\n".format(**role))
    cache = folder / "cli/cache" / (hashlib.sha1(json.dumps(role, separators=",:").encode()).hexdigest() + ".json")
    keys = {"AccessKeyId": alice.env.pop("AWS_ACCESS_KEY_ID"), "SessionToken": "",
            "SecretAccessKey": alice.env.pop("AWS_SECRET_ACCESS_KEY")}
    cache.write_text(json.dumps({"ProviderType": "sso", "Credentials": {**keys, "Expiration": "2100-01-01T00:00:00Z"}}))
    assert alice.json("plan")["region"] == "us-east-1" and alice.called("GetCallerIdentity")
    cache.write_text(cache.read_text().replace("2100-01-01T", "2020-01-01T"))
    assert "aws sso login" in alice.failure("plan")
