"""Real boots themselves, in containers, against the least that an account must be."""
import base64
import copy
import os
import socket
import time
from pathlib import Path

import pytest

from boots import Boots

pytestmark = [pytest.mark.xdist_group("boots"), pytest.mark.skipif(os.geteuid() != 0, reason="real boots need root")]

IMAGES = Path(__file__).parents[3] / "build/images"
USER_DATA = b"#cloud-config\nssh_genkeytypes: [ed25519]\nruncmd: [echo ran >> /root/runs]\n"
SSH = {"protocol": "tcp", "from": 22, "to": 22, "ranges": ["198.51.100.7/32"], "groups": []}


class OneInstance:
    def __init__(self):
        self.instance = {
            "id": "i-1", "state": "running", "boots": 1, "image": "ami-1", "vpc": "vpc-1", "subnet": "subnet-1",
            "private_ip": "10.0.0.4", "public_ip": "192.0.2.4", "source_dest_check": True, "groups": ["sg-1"],
            "user_data": base64.b64encode(USER_DATA).decode(), "volumes": [{"id": "vol-1", "gib": 1}]}

    def world(self):
        return {"instances": [copy.deepcopy(self.instance)], "groups": {"sg-1": [SSH]}, "volumes": ["vol-1"],
                "subnets": [{"id": "subnet-1", "range": "10.0.0.0/24", "default_route": {"kind": "internet"}}],
                "images": [{"id": "ami-1", "name": "debian-12-amd64", "state": "available", "source_instance": None}]}

    def powered_off(self, *_):
        self.instance["state"] = "stopped"

    def set(self, **_):
        pass

    def set_console(self, *_):
        pass


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_a_guest_runs_its_user_data_once_and_keeps_its_disks_when_stopped():
    account = OneInstance()
    with Boots(account, kind="nspawn", images=IMAGES) as boots:
        wait_until(lambda: boots.console("i-1").count(" finished at ") == 1)
        boots.run("i-1", "mkfs.ext4 -q -L data /dev/disk/by-id/*vol1 && echo LABEL=data /mnt ext4 >> /etc/fstab &&"
                         "mount /mnt && echo kept > /mnt/file").check_returncode()
        boots.run("i-1", "poweroff")
        wait_until(lambda: account.instance["state"] == "stopped")

        account.instance.update(state="running", boots=2, public_ip="192.0.2.5")
        wait_until(lambda: boots.console("i-1").count(" finished at ") == 2)
        assert boots.run("i-1", "cat /root/runs /mnt/file").stdout == "ran\nkept\n"
        with socket.create_connection(("192.0.2.5", 22), timeout=30) as ssh:
            assert ssh.recv(4) == b"SSH-"
