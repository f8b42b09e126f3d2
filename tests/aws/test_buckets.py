"""Staging with S3, from a local cluster, against moto."""

import subprocess
import urllib.request

from driver import REPOSITORY, eventually
from outside import ADDRESS

URL = f"http://{ADDRESS}:9555"


def ask(method, path, body=None):
    request = urllib.request.Request(URL + path, body, {"Content-Type": "text/plain", "x-amz-acl": "public-read"},
                                     method=method)
    try:
        with urllib.request.urlopen(request) as reply:
            return reply.read() or True
    except OSError:
        return None


def test_a_job_reads_and_writes_a_bucket_and_a_missing_key_fails_it(alice, web):
    alice.env["MUSTER_PACKAGES"] = str(REPOSITORY / "build/packages")
    moto = [REPOSITORY / "build/conda/bin/python", "-m", "moto.server", "-H", ADDRESS, "-p", "9555"]
    with subprocess.Popen(moto, stderr=subprocess.DEVNULL) as server:
        try:
            alice.up()
            eventually(lambda: ask("PUT", "/data"))
            assert ask("PUT", "/data/in/a.txt", b"from a bucket")
            alice.sh(f"rclone config create s3 s3 provider=Other endpoint={URL} access_key_id=a secret_access_key=b "
                     "acl=public-read")
            good, missing = (alice("submit", "-", stdin=f"#MUSTER stage-in s3://data/{key}\n"
                                   "#MUSTER stage-out out.txt s3://data/run-%j/\ncat in/a.txt >out.txt\n").strip()
                             for key in ("in", "none"))
            alice.await_job(good)
            assert ask("GET", f"/data/run-{good}/out.txt") == b"from a bucket"
            alice.await_job(missing, "failed")
            assert "nothing of that name" in alice("why", missing)
        # Without a remote, s3:// takes the user's AWS credentials. Only rclone's own variable can name this server,
            # and only a bucket that cannot be a host name is asked for by its path.
            assert ask("PUT", "/Pathonly") and ask("PUT", "/Pathonly/a.txt", b"from a bucket")
            alice.sh("rclone config delete s3; mkdir .aws; printf '[default]\\naws_access_key_id=a\\n"
                     "aws_secret_access_key=b\\n' >.aws/credentials")
            alice("exec", "--", "env", f"RCLONE_S3_ENDPOINT={URL}", "from=s3://Pathonly/a.txt", "to=./", "job=9",
                  "bash", "-c", (REPOSITORY / "src/delivery/copy.sh").read_text())
            assert alice.sh("cat a.txt") == "from a bucket"
        finally:
            server.terminate()
            alice("down", "--provider", "local", "--delete-data", "--yes")
