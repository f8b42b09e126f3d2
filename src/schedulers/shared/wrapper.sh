#!/bin/bash
# Written by muster. It runs another scheduler's job as that scheduler would.
# shellcheck disable=SC2034,SC2154,SC2317 # what is used depends on the job. Variables begin with m_, as the job inherits others.

fail() {
  echo "muster: $1" >&2
  exit 1
}

# The scheduler's own part sets m_job, m_task, m_user, m_host, m_submit_host and m_restarted. Its find_hosts sets
# m_hosts, m_layout if that is empty, and m_mpi, the variables by which Open MPI finds those hosts.
@own@

m_home=$HOME
m_submit_folder=$PWD
m_submit_path=$MUSTER_SUBMIT_PATH
m_folder=$PWD
m_output=$(readlink /proc/$$/fd/1)
m_errors=$(readlink /proc/$$/fd/2)
m_input=/dev/null m_log='' m_retries=0 m_sandbox=false m_command=() m_variables=()
m_replaced=(@replaced@)
m_layout=@layout@
m_gpus=@gpus@

# A job that restarts keeps what it wrote before.
((m_restarted)) || for m_stream in "${m_replaced[@]}"; do : >"/proc/$$/fd/$m_stream"; done

m_spool=$(mktemp -d "/tmp/job-$m_job.XXXXXX") || fail "there is no room in /tmp"
trap 'chmod -R u+rwX "$m_spool"; rm -rf "$m_spool"' EXIT
# The scheduler signals every process of a job. The job decides when it ends, and this then tidies up.
trap : TERM INT HUP USR1 USR2
m_scratch=$m_spool/tmp m_script=$m_spool/script
m_process_file=$m_spool/processes m_host_file=$m_spool/hosts m_gpu_file=$m_spool/gpus
mkdir "$m_scratch"
cat >"$m_script" @script@
chmod +x "$m_script"

# The layout is like "4(x2),1".
list_hosts() {
  local run count nodes host i
  find_hosts
  m_node_count=0 m_process_count=0 m_process_hosts='' m_host_counts=''
  for run in ${m_layout//,/ }; do
    IFS='(x)' read -r count _ nodes <<<"$run"
    for host in "${m_hosts[@]:m_node_count:${nodes:-1}}"; do
      for ((i = 0; i < count; i++)); do echo "$host" && m_process_hosts+=" $host"; done
      for ((i = 0; i < m_gpus; i++)); do echo "$host-gpu$i" >&4; done
      echo "$host $count all.q@$host UNDEFINED" >&3
      m_host_counts+=" $host $count"
      m_node_count=$((m_node_count + 1)) m_process_count=$((m_process_count + count))
    done
  done >"$m_process_file" 3>"$m_host_file" 4>"$m_gpu_file"
  m_host_counts=${m_host_counts# } m_process_hosts=${m_process_hosts# }
  # No program can be started with a variable of 128K.
  ((${#m_process_hosts} < 100000)) || m_process_hosts=
  ((${#m_host_counts} < 100000)) || m_host_counts=
}
list_hosts

start_in() {
  CDPATH='' cd -- "$1" 2>/dev/null || fail "the job is to start in $1, which is not there"
  m_folder=$PWD
}

# write_to OUTPUT ERRORS: the files that are open become links to these, so that `muster logs` finds them.
write_to() {
  local stream paths=('' "$1" "$2") opened=('' "$m_output" "$m_errors")
  for stream in 1 2; do
    [[ -n ${paths[stream]} ]] || continue
    [[ ${paths[stream]} == /* ]] || paths[stream]=$m_submit_folder/${paths[stream]}
    mkdir -p "${paths[stream]%/*}/" && : >>"${paths[stream]}" || exit 1
    ((m_restarted)) || : >"${paths[stream]}"
    if ((stream == 1)); then exec >>"${paths[1]}"; else exec 2>>"${paths[2]}"; fi
    [[ ${opened[stream]} -ef ${paths[stream]} ]] || ln -sf "${paths[stream]}" "${opened[stream]}"
  done
}

# record CODE TEXT: in HTCondor's event log.
record() {
  [ -n "$m_log" ] || return 0
  [[ $m_log == /* ]] || m_log=$m_folder/$m_log
  mkdir -p "${m_log%/*}/"
  printf '%s (%03d.%03d.000) %(%F %T)T %b\n...\n' "$1" "$m_job" "$m_task" -1 "$2" >>"$m_log"
}

@sandbox@

@task@

((m_restarted)) || record 000 "Job submitted from host: <$m_submit_host>"
record 001 "Job executing on host: <$m_host>"
[[ $m_input == /* ]] || m_input=$m_folder/$m_input
[ -r "$m_input" ] || fail "the job's input is to come from $m_input, which cannot be read"
take_program
! $m_sandbox || copy_in
for ((m_try = 0; m_try <= m_retries; m_try++)); do
  (export "${m_mpi[@]}" "${m_variables[@]}" && exec -- "${m_command[@]}") <"$m_input"
  m_status=$?
  ((m_status != 0 && m_status != 128 + 15)) || break
done
! $m_sandbox || copy_out || m_status=$((m_status == 0 ? 1 : m_status))
record 005 "Job terminated.\n\t(1) Normal termination (return value $m_status)"
exit "$m_status"
