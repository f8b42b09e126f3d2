"""sacct, on real slurmdbd and MariaDB."""

import contextlib
import os
import pathlib
import signal
from unittest.mock import ANY

from driver import eventually


def sacct(muster, fields, *options):
    lines = muster("exec", "--", "sacct", "--noheader", "--parsable2", f"--format=JobID,{fields}", *options)
    return {job: rest for job, *rest in (line.split("|") for line in lines.splitlines())}


def daemons(muster):
    return {entry[0]: pid for pid, entry in muster.family()[1].items() if entry[0] in ("mariadbd", "slurmdbd")}


def state_folder(muster):
    return pathlib.Path(muster.json("ls")[0]["data"]) / "state/slurm"


def saved(muster, text):
    with contextlib.suppress(FileNotFoundError):  # while it is replaced
        return text in (state_folder(muster) / "queue/job_state").read_bytes()


def finish(muster, script, *options, state="completed"):
    label = muster.sbatch(script, *options)
    muster.await_job(label, state)
    return label


def test_jobs_from_before_a_down_a_kill_and_a_pause_show_although_the_database_never_ran(anyone):
    anyone.up()
    before_down = finish(anyone, "sleep 1; exit 3", "--job-name=it's\ta \\N", "-N2", state="failed")
    anyone("down", "--yes")
    anyone.up()
    before_kill = finish(anyone, "true", "--account=physics", "--qos=long")
    # From a queue that was saved while the job ran, Slurm would run it again.
    anyone.sbatch("true", "--hold", "--job-name=saved-later")
    eventually(lambda: saved(anyone, b"saved-later"))
    os.kill(anyone.family()[0], signal.SIGKILL)
    eventually(lambda: anyone.json("ls")[0]["state"] == "paused")
    anyone("resume")
    before_pause = finish(anyone, "srun --job-name=step true")
    anyone("pause", "--yes")
    anyone("resume")
    assert daemons(anyone) == {}

    jobs = sacct(anyone, "State,ExitCode,NodeList,JobName,Account,ElapsedRaw")
    assert jobs[before_down][:4] == ["FAILED", "3:0", "small-[1-2]", "it's\ta \\N"]
    assert 1 <= int(jobs[before_down][5]) < 30
    assert jobs[before_kill][:5] == ["COMPLETED", "0:0", "small-1", "wrap", "physics"]
    assert jobs[before_pause][:2] == ["COMPLETED", "0:0"] and jobs[f"{before_pause}.0"][3] == "step"
    assert anyone.sh(f"srun sacct -nPX -j {before_down} -o State") == "FAILED"

    after_failure = anyone.attempt("submit", anyone.write("b.pbs", f"#PBS -W depend=afterok:{before_down}\ntrue"))
    assert after_failure.returncode == 2 and "has ended as FAILED" in after_failure.stderr
    anyone.await_job(anyone("submit", anyone.write("c.pbs", f"#PBS -W depend=afternotok:{before_down}\ntrue")).strip())

    sockets = pathlib.Path(f"/proc/{daemons(anyone)['mariadbd']}")
    owned = {os.readlink(link) for link in (sockets / "fd").iterdir()}
    tcp = (sockets / "net/tcp").read_text().splitlines()[1:]
    assert tcp and not [line for line in tcp if f"socket:[{line.split()[9]}]" in owned]


def test_jobs_go_on_while_a_damaged_database_is_made_anew_and_a_killed_one_is_restarted(muster):
    muster.up()
    assert sacct(muster, "State") == {}
    long = muster.sbatch("sleep 600")
    first = finish(muster, "true")
    assert sacct(muster, "State,JobName")[first] == ["COMPLETED", "wrap"]
    assert eventually(lambda: sacct(muster, "State").get(long)) == ["RUNNING"]

    folder = state_folder(muster) / "accounting"
    killed = daemons(muster)
    os.kill(killed["slurmdbd"], signal.SIGKILL)
    eventually(lambda: len(set(daemons(muster).values()) - set(killed.values())) == 2)
    assert not (folder / "database.damaged").exists()

    database = eventually(lambda: sacct(muster, "State") and daemons(muster).get("mariadbd"))
    os.kill(database, signal.SIGSTOP)
    (folder / "database/ibdata1").write_bytes(b"damaged" * 100_000)
    os.kill(database, signal.SIGKILL)
    second = finish(muster, "srun false", state="failed")
    muster.sh(f"scancel {long}")
    muster.await_job(long, "cancelled")
    assert sacct(muster, "State", "-X") == {long: [ANY], first: ["COMPLETED"], second: ["FAILED"]}
    assert (folder / "database.damaged/ibdata1").exists()
