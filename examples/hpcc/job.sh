#!/bin/bash
# HPC Challenge on four nodes.
#SBATCH --nodes=4
srun hpcc
grep Success= hpccoutf.txt
