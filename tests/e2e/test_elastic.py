import contextlib
import os
import subprocess
import time

from driver import REPOSITORY, eventually, processes


@contextlib.contextmanager
def namespaces_of(pids):
    """Holds them meanwhile, since the kernel gives a freed one's number to the next, such as another test's."""
    held = {}
    with contextlib.ExitStack() as files:
        for path in (f"/proc/{pid}/ns/{kind}" for pid in pids for kind in ("user", "net", "mnt", "pid")):
            with contextlib.suppress(OSError):
                file = files.enter_context(open(path, "rb"))
                held[os.readlink(f"/proc/self/fd/{file.fileno()}")] = file
        yield set(held)


def test_hpcc_succeeds_on_four_cold_nodes_and_down_leaves_nothing(anyone):
    def host():
        network = subprocess.check_output("ip link; ip address; ip route", shell=True)
        return network, open("/proc/self/mountinfo").read()

    before = host()
    anyone.up()
    anyone("exec", "--", "tee", "hpccinf.txt", stdin=(REPOSITORY / "examples/hpcc/hpccinf.txt").read_text())
    assert anyone.nodes() == {}
    job = anyone.await_job(anyone.sbatch("srun hpcc", "-N4"), seconds=600)
    assert len(job["nodes"]) == 4
    assert "Success=1" in anyone.sh("cat hpccoutf.txt")

    anyone.await_job(anyone.sbatch("sleep 600"), "running")
    assert host() == before
    _, members = anyone.family()
    lifeline = str(anyone.home / "local/lab/lifeline")
    with namespaces_of(members) as spaces:
        anyone("down", "--yes")
        assert len(spaces) > 4 and [entry for entry in processes().values() if entry[2] & spaces] == []
    assert subprocess.run(["find", "/proc", "-maxdepth", "3", "-lname", lifeline], capture_output=True).stdout == b""
    assert host() == before


def test_an_array_spreads_over_forty_nodes_and_they_all_go(anyone):
    anyone.up("one: {cpus: 1, max: 100}")
    anyone.sbatch("touch /shared/$(hostname); until [ $(ls /shared | wc -l) = 40 ]; do sleep 1; done", "--array=1-40")
    eventually(lambda: [job["state"] for job in anyone.json("jobs", "--all")] == ["completed"] * 40, 180)
    assert len(anyone.sh("ls /shared").split()) == 40
    eventually(lambda: not anyone.nodes())
    assert len(anyone.events("starting")) == 40 + 1
    eventually(lambda: anyone.sh("sinfo -h -p all -o '%D %t'") == "100 idle~")


def test_mpi_runs_through_srun_mpirun_and_salloc(anyone):
    anyone.up("c5-2x: {max: 3}")
    anyone("exec", "--", "mpicc", "-o", "pi", "-x", "c", "-", stdin=(REPOSITORY / "examples/mpi/pi.c").read_text())
    batch = anyone.sbatch("mpirun ./pi", "-N3", "--ntasks-per-node=2")
    anyone.await_job(batch)
    outputs = [anyone("logs", batch), anyone.sh("srun -N3 --mpi=pmix ./pi")]
    eventually(lambda: not anyone.nodes())
    outputs.append(anyone.sh("salloc -N3 -n3 mpirun ./pi"))
    for output in outputs:
        assert "pi is 3.141592654" in output
        assert all(f"ran on c5-2x-{number}" in output for number in (1, 2, 3))


def test_nodes_reach_each_other_by_ssh_without_a_password(anyone):
    anyone.up()
    output = anyone.sh("srun -N2 -n2 bash -c 'for n in small-1 small-2 login-1; do ssh -n $n hostname; done'")
    assert sorted(output.split()) == ["login-1", "login-1", "small-1", "small-1", "small-2", "small-2"]


def test_jobs_land_on_the_smallest_group_that_fits_them(muster):
    muster.up("big: {cpus: 64, memory: 512G, max: 2000}, small: {max: 3000, features: [ssd]}, arm: {type: c7g.large}",
              idle=0)
    for options, group in [("-c 64", "big"), ("--mem=100G", "big"), ("-C ssd", "small"), ("-p big", "big"),
                           ("-C arch=aarch64", "arm"), ("--mem=4G -C 'big|small'", "small")]:
        assert muster.sh(f"srun {options} hostname").startswith(group + "-"), options
        eventually(lambda: not muster.nodes())


def test_min_nodes_stay_and_max_is_never_passed(muster):
    status = muster.up("small: {cpus: 1, min: 2, max: 3}")
    assert [node["state"] for node in status["nodes"] if node["role"] == "compute"] == ["idle", "idle"]
    jobs = [muster.sbatch("until [ -e go ]; do sleep 0.2; done") for _ in range(4)]
    muster.await_job(jobs[2], "running")
    assert len(muster.nodes()) == 3
    eventually(lambda: "small has 3 nodes of at most 3" in muster("why", jobs[3]))
    muster.sh("touch go")
    muster.await_job(jobs[3])
    log = (muster.home / "local/lab/data/state/slurm/slurmctld.log").read_text()
    assert "No QOS" in muster.sh("scontrol show assoc_mgr flags=qos qos=normal; sbatch --qos=normal --wrap=true")
    assert "invalid account" not in log, "the queue must not wait for the database"
    eventually(lambda: len(muster.nodes()) == 2)
    eventually(lambda: "min of 2" in muster("why", min(muster.nodes())))
    time.sleep(3)
    assert len(muster.nodes()) == 2


def test_jobs_that_cannot_run_yet_start_no_machine(muster):
    muster.up("one: {cpus: 1}")
    held = muster.sbatch("true", "--hold")
    dependent = muster.sbatch("true", f"--dependency=afterok:{held}")
    later = muster.sbatch("true", "--begin=now+1hour")
    throttled = muster.sbatch("sleep 600", "--array=1-9%1")
    eventually(muster.nodes)
    time.sleep(2)
    assert list(muster.nodes()) == ["one-1"]
    assert f"scontrol release {held}" in muster("why", held)
    assert f"afterok:{held}" in muster("why", dependent)
    assert "not to start for another 59m" in muster("why", later)
    assert "limits how many tasks" in muster("why", f"{throttled}_5")


def test_a_boot_delay_rehearses_a_slow_machine(muster):
    boot_delay = 3
    muster.up(boot_delay=f"{boot_delay}s")
    job = muster.sbatch("true")
    muster.await_job(job, "starting")
    assert "as soon as small-1 has booted" in muster("why", job)
    muster.await_job(job)
    started, ready = (next(e["time"] for e in muster.events(kind) if e["subject"] == "small-1")
                      for kind in ("starting", "ready"))
    assert ready - started >= boot_delay


def test_a_job_that_no_group_fits_is_refused_with_the_reason(muster):
    muster.up("small: {max: 4}")
    for options, need in [("-c 3", "3 CPUs on a node"), ("--mem=5G", "5G of memory"), ("-N 5", "5 nodes"),
                          ("-n 9", "9 CPUs"), ("-N 2 -n 5", "5 CPUs on 2 nodes"), ("-C gpu", "features gpu"),
                          ("--gpus=1", "devices"), ("--ntasks-per-node=2 --mem-per-cpu=3G", "6G of memory")]:
        result = muster.attempt("exec", "--", "sbatch", *options.split(), "--wrap", "true")
        assert result.returncode == 1 and need in result.stderr, options
        assert "small (max 4, each 2 CPUs" in result.stderr
    refused = muster.attempt("submit", muster.write("job.sh", "#!/bin/sh\n#SBATCH -c 3\ntrue\n"))
    assert refused.returncode == 2 and "3 CPUs on a node" in refused.stderr
    assert muster.json("jobs") == []
    for options in ("-N 4 -n 8 --mem=4G", "--mem=0", "-N 1 -n 6 --overcommit", "--exclusive", "-N 2-9"):
        muster.sbatch("true", "--hold", *options.split())


def test_a_job_starts_the_cheapest_group_that_has_room_and_no_arm_node_unasked(muster):
    plain = "big: {cpus: 16, memory: 64G, max: 2}, mid: {cpus: 4, memory: 8G, max: 1}, small: {cpus: 2, max: 3}"
    muster.up(plain + ", arm: {type: c7g.large, max: 9}", idle="5m")

    def nodes_for(*options):
        return muster.await_job(muster.sbatch("sleep 600", *options), "running")["nodes"]

    assert nodes_for("-c16") == ["big-1"]
    assert muster.sh("srun hostname") == "small-1"
    muster.sbatch("sleep 600", "-c2", "--array=1-4")
    eventually(lambda: set(muster.nodes()) == {"big-1", "small-1", "small-2", "small-3", "mid-1"})
    assert nodes_for("-c4") == ["big-2"]
    waiting = muster.sbatch("true", "-N3")
    assert nodes_for("-C", "big|arch=aarch64") == nodes_for("-p", "arm") == ["arm-1"]
    assert muster.job(waiting)["state"] == "waiting"
    muster.sh(f"scontrol update job={waiting} partition=arm")
    assert muster.await_job(waiting)["nodes"][0].startswith("arm-")
    assert sorted(nodes_for("-N2", "-C", "mid|big")) == ["big-2", "mid-1"]
    muster.sh("scancel --me")
    for options in ("-n11 -c3", "-x big-[1-2],mid-1,small-[1-3]", "-N9", "-C big --batch=big", "-C big,kind=usual"):
        muster.sbatch("true", "--hold", *options.split())
    assert {node.split("-")[0] for node in nodes_for("-N6")} == {"big", "mid", "small"}
    muster.sh("scancel --me")
    nodes_for("-N2", "-c2")
    assert len({node.split("-")[0] for node in nodes_for("-N3")}) > 1
