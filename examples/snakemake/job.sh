#!/bin/bash
# Needs Debian's snakemake. Each step becomes a job of its own.
unset SLURM_MEM_PER_CPU # the steps would inherit it, and srun refuses it beside their own --mem
snakemake --slurm --jobs 10 --latency-wait 90 --default-resources mem_mb=500
cat summary.txt
