"""Lmod and `muster software`, with real micromamba, Apptainer and Podman."""

import shutil

import pytest

from channel import Channel

FROM_FOLDER = ("--channel", "file:///shared/channel")


@pytest.fixture
def channel(tmp_path):
    made = Channel(tmp_path / "channel")
    made.make("helper", "3", {"bin/helper": "#!/bin/sh\necho helped"})
    for version in ("1.0", "2.1"):
        made.make("solver", version, {"bin/solver": f"#!/bin/sh\necho {version} $(helper) ${{SOLVER_DATA##*/}}",
                                      "etc/conda/activate.d/solver.sh": "export SOLVER_DATA=$CONDA_PREFIX/data"},
                  depends=["helper"])
    return made


def publish(muster, channel):
    muster("cp", shutil.copytree(channel.folder, muster.folder / "channel"), ":/shared/")


def make_image(muster):
    muster.sh("mkdir -p image/bin; cd image; for f in /bin/{sh,cat} $(ldd /bin/{sh,cat} | grep -o '/lib[^ ]*'); do "
              "cp --parents $f .; done; mkdir etc; touch etc/{passwd,group}; echo inside >mark; tar cf ../layer.tar *")
    muster("exec", "--", "python3", "-", stdin="""
import hashlib, json, tarfile
layer = "sha256:" + hashlib.sha256(open("layer.tar", "rb").read()).hexdigest()
json.dump({"architecture": "amd64", "os": "linux", "config": {"Entrypoint": ["/bin/cat", "/mark"]},
           "rootfs": {"type": "layers", "diff_ids": [layer]}}, open("config.json", "w"))
json.dump([{"Config": "config.json", "RepoTags": ["tool:1"], "Layers": ["layer.tar"]}], open("manifest.json", "w"))
with tarfile.open("/shared/tool.tar", "w") as archive:
    for name in ("layer.tar", "config.json", "manifest.json"):
        archive.add(name)
""")


def test_a_conda_package_is_installed_once_and_is_a_module_in_every_kind_of_job(ordinary, channel):
    muster = ordinary
    muster.up(idle="1m")
    publish(muster, channel)
    assert muster("software", "add", "solver", *FROM_FOLDER) == "Use it with: module load solver/2.1\n"
    folder = muster.sh("stat -c %n,%z /software/packages/*")
    assert muster.json("software", "add", "solver", *FROM_FOLDER) == {"module": "solver/2.1"}
    assert muster.sh("stat -c %n,%z /software/packages/*") == folder
    muster("software", "add", "solver<2", "helper", *FROM_FOLDER)
    assert [(each["module"], each["from"]) for each in muster.json("software", "list")] == [
        ("solver/1.0", "conda solver<2 helper"), ("solver/2.1", "conda solver")]

    assert muster.sh("module load solver/1.0; solver; srun solver; module unload solver; ! type solver 2>/dev/null"
                     ).splitlines() == ["1.0 helped data"] * 2
    assert "solver/2.1" in muster.sh("ssh login-1 module -t avail 2>&1")
    for start in ("#!/bin/bash -eu", "#!/bin/bash -l\n#SBATCH --export=NONE", "#PBS -N solve"):
        assert "2.1 helped data" in muster("run", muster.write("channel/job", f"{start}\nmodule load solver\nsolver\n"))

    for words, status, cause in ((["solver=2.1"], 1, "Remove it first"), (["absent"], 1, "does not exist"),
                                 (["solver", "--name", "../x"], 2, "module's name"), (["$(touch x)"], 2, "name"),
                                 (["solver", "a;touch x", "--name", "y"], 1, "not installed")):
        result = muster.attempt("software", "add", *words, *FROM_FOLDER)
        assert result.returncode == status and cause in result.stderr, result.stderr
    assert muster.sh("ls /software/packages | wc -l; ls x 2>/dev/null || :") == "2"
    assert muster.attempt("software", "remove", "solver").returncode == 2
    assert muster.json("software", "remove", "solver/2.1", "--yes") == {"removed": ["solver/2.1"]}
    muster("pause", "--yes")
    muster("resume")
    assert muster.sh("module load solver; solver; ls /software/packages | wc -l").split() == ["1.0", "helped", "data",
                                                                                              "1"]


def test_a_container_is_a_module_that_a_member_runs_and_cannot_change(muster, lab, channel):
    channel.take("apptainer")
    publish(muster, channel)
    make_image(muster)
    assert muster.json("software", "add", "docker-archive:/shared/tool.tar", "--commands", "cat", *FROM_FOLDER) == {
        "module": "tool/latest"}
    ada = lab.join("ada")
    assert ada.run("#!/bin/bash\necho mine >own; echo ours >/shared/note\n"
                   "module load tool; tool own; cat /shared/note /mark") == "inside\nmine\nours\ninside"
    assert ada.run("find /shared/.software ! -type l -writable; mv /shared/.software /shared/x 2>/dev/null || echo no"
                   ) == "no"


def test_docker_runs_a_container_inside_a_job_without_root(anyone):
    anyone.up()
    make_image(anyone)
    anyone.sh("echo mine >own")
    script = """docker load --quiet --input /shared/tool.tar >&2
        docker run --rm --volume "$PWD:/work" tool:1 /work/own
        docker run --rm --volume "$PWD:/work" --entrypoint sh tool:1 -c 'echo $CUDA_VISIBLE_DEVICES >/work/made'"""
    assert anyone("exec", "--", "env", "CUDA_VISIBLE_DEVICES=3", "srun", "bash", "-ec", script) == "inside\nmine\n"
    assert anyone.sh("cat made; test -O made") == "3"
