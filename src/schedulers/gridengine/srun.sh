#!/bin/bash
# For a Slurm script on Grid Engine: starts the job's processes with Open MPI.
options=()
while [[ $1 == -* ]]; do
  case $1 in
    -n | --ntasks) options+=(-n "$2") && shift ;;
    -n* | --ntasks=*) options+=(-n "${1##*[n=]}") ;;
    --mpi=* | --cpus-per-task=*) ;;
    *) echo "srun: this job runs on Grid Engine, where srun has no option $1. Use mpirun." >&2 && exit 2 ;;
  esac
  shift
done
for name in $(compgen -e); do
  [[ $name == @(OMPI_*|HOSTNAME|TMP|TMPDIR|_) ]] || options+=(-x "$name")
done
exec mpirun --bind-to none "${options[@]}" "$@"
