"""#MUSTER stage-in and stage-out, with real rclone."""

import os
import signal
import threading

from driver import eventually


def submit(muster, *lines, options=()):
    script = "\n".join(["#!/bin/bash -e", *lines]) + "\n"
    return muster("exec", "--", "sbatch", "--parsable", *options, stdin=script).strip()


def test_input_comes_before_any_node_and_output_leaves_after_the_job(muster, web):
    go = threading.Event()
    web.files["/slow.txt"] = (go, b"from the web\n")
    muster.up()
    muster.sh("mkdir -p /shared/in/deep /shared/store .config/rclone; echo local >'/shared/in/deep/a b'; "
              "printf '[store]\ntype = alias\nremote = /shared/store\n' >.config/rclone/rclone.conf")
    first = submit(muster, f"#MUSTER stage-in {web.url}/slow.txt?key=1", "#MUSTER stage-in /shared/in",
                   "#MUSTER stage-out 'part-*' store:run-%j/  # every task's",
                   "cat slow.txt 'in/deep/a b' >part-$SLURM_ARRAY_TASK_ID", options=["--array=1-3"])
    second = submit(muster, f"#MUSTER stage-in store:run-{first} parts", "#MUSTER stage-out all ~/kept/all.txt",
                    "cat parts/* >all", options=[f"--dependency=afterok:{first}"])
    assert "input is being copied" in muster("why", first)
    assert muster.attempt("exec", "--", "scontrol", "release", second).returncode != 0
    os.kill(muster.json("status")["controller_pid"], signal.SIGKILL)
    assert "input is being copied" in muster("why", second)
    assert [event for event in muster.events("starting") if "small" in event["subject"]] == []
    go.set()
    muster.await_job(second)
    assert muster.sh("cat kept/all.txt; ls -A | grep -c partial || true") == "from the web\nlocal\n" * 3 + "0"


def test_a_failed_copy_fails_the_job_with_the_cause_and_loses_nothing(muster, web):
    web.files["/trick"] = "http://169.254.7.7/latest/"
    muster.up()
    muster.sh("echo precious >data")
    causes = {f"{web.url}/gone?secret=hunter2 data": "404", f"{web.url}/trick data": "169.254.7.7, a loopback or link",
              "http://localhost:6817/ data": "loopback", "/shared/none": "no such file", "nowhere:bucket": "nowhere",
              "/var/lib/muster/muster.db": "no such file"}
    if os.geteuid() != 0:
        del causes["/var/lib/muster/muster.db"]
    array = submit(muster, "#MUSTER stage-in /shared/none", "true", options=["--array=1-10%2"])
    jobs = {submit(muster, f"#MUSTER stage-in {line}", "true"): cause for line, cause in causes.items()}
    for job, cause in jobs.items():
        muster.await_job(job, "failed")
        why = muster("why", job)
        assert "its input could not be copied" in why and cause in why and "hunter2" not in why
    assert "could not be copied" in muster("why", array) and muster.json("status")["jobs"] == {}
    assert muster.sh("cat data") == "precious" and muster.events("starting")[-1]["subject"] == "login-1"

    job = submit(muster, "#MUSTER stage-out result /etc/result", "echo 42 >result")
    muster.await_job(job, "failed")
    assert "still on the cluster" in muster("why", job) and muster.sh("cat result") == "42"
    job = submit(muster, "#MUSTER stage-out never-made /shared/", "#MUSTER stage-out result /shared/", "exit 7")
    muster.await_job(job, "failed")
    assert "never-made" in muster("why", job) and muster.sh("cat /shared/result") == "42"
    refused = muster.attempt("exec", "--", "sbatch", stdin="#!/bin/sh\n\n#MUSTER stagein a\n")
    assert refused.returncode != 0 and "line 3" in refused.stderr and "stage-in" in refused.stderr

    muster.up(staging="{allow: 127.0.0.1}")
    job = submit(muster, "#MUSTER stage-in http://127.0.0.1:9/x", "true")
    muster.await_job(job, "failed")
    assert "connection refused" in muster("why", job)

    web.files["/never"] = (threading.Event(), b"")
    job = submit(muster, f"#MUSTER stage-in {web.url}/never", "true")
    eventually(lambda: "rclone" in [entry[0] for entry in muster.family()[1].values()])
    muster("cancel", job)
    muster.await_job(job, "cancelled")
    eventually(lambda: "rclone" not in [entry[0] for entry in muster.family()[1].values()])


def test_input_goes_where_the_script_starts_and_run_does_not_bring_it_back(anyone):
    muster = anyone
    muster.up()
    inward = submit(muster, "#MUSTER stage-in http://127.0.0.1:6817/", "true")
    muster.await_job(inward, "failed")
    assert "a loopback or link-local" in muster("why", inward)
    muster.sh("mkdir d /shared/ref; cd /shared/ref; echo in >a; touch -d yesterday a; chmod 555 .")
    home = muster.sh("pwd")
    muster.await_job(muster("submit", muster.write("a.pbs", f"""
        #PBS -d {home}/d
        #MUSTER stage-in /shared/ref/
        cp a b
        """)).strip())
    result = muster.json("run", muster.write("b.sh", "#MUSTER stage-in /shared/ref\ncp ref/a ref/copy"))
    assert muster.sh("cat d/b") == "in" and [name for name in result["files"] if "ref" in name] == ["ref/copy"]
