#!/bin/bash
# The job of `muster notebook`.
installer=@installer@
IFS=' ' read -ra packages <<<@packages@
program=@program@
folder=@folder@
root=@root@
idle=@idle@
own_tree=$HOME/.muster/software/$HOSTTYPE

finds_jupyter() {
  module use --append "$own_tree/modules"
  module try-load jupyterlab
  python3 -P -c 'from importlib.util import find_spec; raise SystemExit(not find_spec("jupyterlab"))'
}

if ! finds_jupyter; then
  echo "Installing JupyterLab. This takes a few minutes, and is done once."
  # Only the cluster's owner can install it for everyone.
  tree=/software
  [ -w $tree ] || tree=$own_tree
  MUSTER_TREE=$tree timeout --verbose 30m bash -c "$installer" install "${packages[@]}" && finds_jupyter || exit 1
fi

JUPYTER_RUNTIME_DIR=$(mktemp -d) || exit 1
export JUPYTER_RUNTIME_DIR
printf %s "$program" >"$JUPYTER_RUNTIME_DIR/notebook.py"
exec python3 -P "$JUPYTER_RUNTIME_DIR/notebook.py" "$root$SLURM_JOB_ID/" "$HOME/$folder/$SLURM_JOB_ID" "$idle"
