# shellcheck shell=bash
# Gives a running sge_qmaster what muster needs of it. Calls of its functions follow.
set -eu
root=@root@
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# put KIND NAME: adds or changes the object that standard input describes.
put() {
  cat >"$work/object"
  if qconf "-s$1" "$2" >/dev/null 2>&1; then qconf "-M$1" "$work/object"; else qconf "-A$1" "$work/object"; fi
}

# overridden LINE...: standard input, with these in place of the lines that have their first words.
overridden() { sed -e :a -e '/\\$/{N;s/\\\n//;ba}' | awk '!seen[$1]++' <(printf '%s\n' "$@") -; }

set_up() {
  local rule
  qconf -as head || true
  qconf -ssconf | overridden 'schedule_interval 0:0:1' 'queue_sort_method seqno' 'job_load_adjustments NONE' \
    'load_formula slots' 'report_pjob_tickets false' >"$work/scheduler"
  qconf -Msconf "$work/scheduler"
  qconf -sc | overridden 'memory memory MEMORY <= YES YES 0 0' 'exclusive excl BOOL EXCL YES YES 0 1000' \
    'group group RESTRING == YES NO NONE 0' >"$work/complexes"
  qconf -Mc "$work/complexes"
  # shellcheck disable=SC2016 # Grid Engine's words
  for rule in 'smp $pe_slots' 'mpi $fill_up'; do
    overridden "pe_name ${rule% *}" "allocation_rule ${rule#* }" 'slots 9999999' 'control_slaves FALSE' \
      'accounting_summary FALSE' </usr/share/gridengine/util/resources/pe/smp | put p "${rule% *}"
  done
  { qconf -sq all.q 2>/dev/null || qconf -sq; } | overridden 'qname all.q' 'load_thresholds NONE' 'qtype BATCH' \
    'pe_list smp mpi' 'rerun TRUE' 'shell /bin/bash' 'shell_start_mode unix_behavior' "starter_method $root/starter.sh" \
    'terminate_method SIGTERM' 'suspend_method SIGUSR1' | put q all.q
  # qsub reports a failure while the queue has no host at all. The head never runs a job.
  qconf -aattr queue hostlist head all.q || true
}

# add_host NAME GROUP CPUS MEMORY
add_host() {
  printf '%s\n' "hostname $1" "complex_values group=$2,slots=$3,memory=$4,exclusive=true" \
    {load_scaling,user_lists,xuser_lists,projects,xprojects,usage_scaling,report_variables}' NONE' | put e "$1"
  qconf -aattr queue hostlist "$1" all.q || qconf -sq "all.q@$1" >/dev/null
  qconf -mattr queue slots "$3" "all.q@$1"
}

# Each step fails if it has been taken already.
remove_host() {
  qconf -ds "$1" || true
  qconf -purge queue slots "all.q@$1" || true
  qconf -dattr queue hostlist "$1" all.q || true
  qconf -de "$1" || ! qconf -se "$1" >/dev/null 2>&1
}
