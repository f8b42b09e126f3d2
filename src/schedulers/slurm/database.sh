#!/bin/bash
# The accounting database. It is ended with SIGKILL, at any moment, and its daemons end with it.
#   serve NICENESS   runs MariaDB and slurmdbd until either ends. Makes the database first, at that niceness.
#   set_aside        moves a damaged database out of the way
#   catch_up         returns when the running database has all that slurmctld and the history know
set -eu
umask 077
folder=@accounting@
run=@accounting_run@
history=@history@
config=@config@
queue=@state@/queue
port=@database_port@
slurmctld_port=@slurmctld_port@
protocol=@protocol@
export MYSQL_UNIX_PORT=$run/socket

sql() { mariadb --no-defaults --socket="$run/socket" --batch --skip-column-names --local-infile "$@"; }

# tied PROGRAM...: becomes a program that cannot outlive this script. For use with & or in a pipeline.
tied() {
  # shellcheck disable=SC2016 # sh expands it
  exec setpriv --pdeathsig KILL sh -c '[ "$PPID" = "$0" ] && exec "$@"' $$ "$@"
}

# await PID COMMAND...: until the command succeeds. Fails as that process did, if it ends first.
await() {
  until "${@:2}" 2>/dev/null; do
    kill -0 "$1" 2>/dev/null || { wait "$1" && exit 1 || exit; }
    sleep 0.05
  done
}

listening() { : <"/dev/tcp/127.0.0.1/$1"; }

start_mariadb() {
  rm -f "$run/socket"
  tied mariadbd --defaults-file="$run/mariadb.conf" --datadir="$1" &
  mariadb=$!
  await $mariadb test -S "$run/socket"
  await $mariadb sql --execute 'DO 1'
}

# start_slurmdbd PORT. Slurm's commands in this script use it from then on.
start_slurmdbd() {
  export SLURM_CONF=$run/$1/slurm.conf
  mkdir -p "$run/$1"
  sed "s/^AccountingStoragePort=.*/AccountingStoragePort=$1/" "$config/slurm.conf" >"$SLURM_CONF"
  { cat "$run/slurmdbd.conf" && echo "DbdPort=$1"; } >"$run/$1/slurmdbd.conf"
  tied slurmdbd -D &
  slurmdbd=$!
}

# MariaDB's own installer would also load its help texts and hundreds of views. slurmdbd is on another port
# meanwhile, since it would discard slurmctld's records for a cluster that it does not know yet.
make() {
  local new=$folder/database.new
  rm -rf "$new"
  mkdir "$new"
  { printf '%s mysql;\n' 'CREATE DATABASE' USE && cat /usr/share/m*/m*_system_tables.sql; } |
    tied mariadbd --defaults-file="$run/mariadb.conf" --datadir="$new" --bootstrap
  start_mariadb "$new"
  # slurmdbd would, but then reuses a handle whose failed connection Debian 13's client library has left unusable.
  sql --execute 'CREATE DATABASE slurm'
  start_slurmdbd $((port + 1))
  await $slurmdbd listening $((port + 1))
  sacctmgr --immediate add cluster muster
  disown $slurmdbd
  kill -KILL $slurmdbd
  # slurmctld may remember row numbers from a database that was set aside, so none is ever used again.
  sql slurm --execute "ALTER TABLE muster_job_table AUTO_INCREMENT = ${EPOCHSECONDS}000;
    CREATE TABLE history_read (bytes BIGINT) SELECT 0 AS bytes; SHUTDOWN"
  wait $mariadb
  mv "$new" "$folder/database"
}

serve() {
  local name id
  exec 9>"$run/lock"
  flock 9
  # When memory runs out, this is what the head can best spare.
  echo 500 >/proc/self/oom_score_adj
  if [ ! -d "$folder/database" ]; then
    tied nice -n "$1" bash "$0" make &
    wait $!
  fi
  start_mariadb "$folder/database"
  # slurmdbd commits nothing for a slurmctld whose port it does not know, and slurmctld tells that only as it
  # starts. In 24.11 the two must also agree on the cluster's number.
  IFS='|' read -r name id <"$queue/clustername" || true
  sql slurm --execute "UPDATE cluster_table SET control_host = '127.0.0.1', control_port = $slurmctld_port,
    last_port = $slurmctld_port, rpc_version = $protocol ${id:+, id = $id} WHERE name = '$name'"
  start_slurmdbd "$port"
  wait -n $mariadb $slurmdbd
}

# A full disk stops a sound database too, and a new one would fare no better.
set_aside() {
  [ -d "$folder/database" ] && (($(stat --file-system --format='%a * %S' "$folder") > 256 << 20)) || return 0
  echo "the accounting database keeps failing, so it is made anew; the old one is in $folder/database.damaged"
  rm -rf "$folder/database.damaged"
  mv "$folder/database" "$folder/database.damaged"
}

# Having missed slurmdbd, slurmctld keeps its records for 10 seconds, and then sleeps for up to 10 more unless a new
# one wakes it. A reservation of no nodes, in the future, makes one that leaves no trace.
await_records() {
  local next=1
  while ((SECONDS < 25)) && [[ $(sdiag) =~ 'DBD Agent queue size: '[1-9] ]]; do
    if ((SECONDS >= next)); then
      scontrol create reservation Reservation=muster-accounting Licenses=muster-accounting:1 Flags=ANY_NODES \
        StartTime=now+1day Duration=1 Users=root || true
      scontrol delete Reservation=muster-accounting || true
      next=$((SECONDS + 1))
    fi
    sleep 0.2
  done
}

# Fails only if the database does not answer.
catch_up() {
  local read size
  if [ -s "$history" ] || [ -n "$(squeue --noheader --all --format=%A)" ]; then await_records &>/dev/null; fi
  read=$(sql slurm --execute 'DO (SELECT MAX(id_job) FROM muster_job_table); SELECT bytes FROM history_read')
  size=$(stat --format=%s "$history")
  ((size != read)) || return 0
  ((size > read)) || read=0
  tail --bytes=+$((read + 1)) "$history" |
    sql slurm --execute "$(<"$run/catch_up.sql") UPDATE history_read SET bytes = $size" || true
}

"$@"
