# shellcheck shell=bash disable=SC2154 # follows machine.sh and mounting.sh
site=@site@
program=@program@

become head start_mounting

# The controller exits 0 only to pause the cluster. After any other end it is started again.
read -r boot </proc/sys/kernel/random/uuid
pause=0.1
until
  started=$SECONDS
  "$program" internal controller "$boot" <<<"$site"
do
  sleep "$pause"
  if ((SECONDS - started > 1)); then pause=0.1; else pause=0.5; fi
done
