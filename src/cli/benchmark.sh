#!/bin/bash
# The job of `muster benchmark`. Its last lines are NAME=value.
set -euo pipefail
rank_bytes=@rank_bytes@
threads=@threads@

folder=$(mktemp -d "$HOME/.benchmark-XXXXXX")
trap 'rm -rf "$folder"' EXIT
cd "$folder"

# The squarest grid, and a matrix that fills each rank's share.
for ((each = 1; each * each <= SLURM_NTASKS; each++)); do
  ((SLURM_NTASKS % each != 0)) || rows=$each
done
order=$(awk "BEGIN { print int(sqrt($SLURM_NTASKS * $rank_bytes / 8)) }")
block=$((order > 4000 ? 192 : 40))
# hpcc reads the first word of each line, by position. examples/hpcc says what they mean.
printf '%s\n' - - HPL.out 8 1 "$order" 1 $block 0 1 "$rows" $((SLURM_NTASKS / rows)) 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 - 0 0 0 0 >hpccinf.txt
# The reference BLAS would make every processor look slow.
LD_LIBRARY_PATH=/usr/lib/$(uname -m)-linux-gnu/openblas-serial srun --cpus-per-task="$threads" hpcc

other=$(srun hostname | awk -v own="$(hostname)" '$0 != own { other = $0 } END { print other }')
if [ -n "$other" ]; then
  ssh -n "$other" iperf3 --server --one-off >/dev/null &
  # A cloud limits each stream. A refused connection means that the server has yet to start.
  for _ in {1..50}; do
    iperf3 --client "$other" --parallel 8 --time 3 --json >network || true
    ! grep -q '"error"' network && break
    sleep 0.2
  done
  python3 -c 'import json; print("Network_bits=%f" % json.load(open("network"))["end"]["sum_received"]["bits_per_second"])'
fi
grep -E '^(Success|HPL_Tflops|HPL_N|StarSTREAM_Triad|RandomlyOrderedRingLatency_usec)=' hpccoutf.txt
lscpu | sed -n '/^Model name/ { s/^[^:]*: */Processor=/p; q }'
grep -qx Success=1 hpccoutf.txt
