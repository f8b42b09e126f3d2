#!/bin/bash
#SBATCH --nodes=2
# Needs Debian's lammps.
srun lmp -in argon.in
