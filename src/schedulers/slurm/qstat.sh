#!/bin/bash
# qstat of PBS, or of Grid Engine where it is given -j or all the jobs are Grid Engine's.
shopt -s extglob
wanted=() users='' full=false ended=false tasks=false wide=false gridengine=false kinds=''

refuse() {
  echo "qstat: $1. Usage: qstat [-a] [-f] [-t] [-x] [-u USER] [-s p|r] [-j] [JOB...]. squeue and sinfo show more." >&2
  exit 2
}

while (($# > 0)); do
  case $1 in
    -u) users=$2 && shift ;;
    -u*) users=${1#-u} ;;
    -j) full=true gridengine=true ;;
    -s) [[ $2 == +([prh]) ]] && kinds=$2 && shift ;;
    -g) tasks=true && shift ;;
    -+([aftxnw1ri]))
      [[ $1 != *f* ]] || full=true
      [[ $1 != *t* ]] || tasks=true
      [[ $1 != *x* ]] || ended=true
      [[ $1 != *[an]* ]] || wide=true
      [[ $1 != *r* ]] || kinds+=r
      [[ $1 != *i* ]] || kinds+=p
      ;;
    -*) refuse "there is no option $1 here" ;;
    *) IFS=, read -ra more <<<"$1" && wanted+=("${more[@]}") ;;
  esac
  shift
done
[ -z "$users" ] || wide=true

options=(--noheader --all --sort=i)
[[ -z $users || $users == '*' ]] || options+=("--user=$users")
! $ended || options+=(--states=all)
[[ $tasks == false && ${wanted[*]} != *\[[0-9]* ]] || options+=(--array)
# The name comes last, since it may hold anything.
fields=ArrayJobID,ArrayTaskID,StateCompact,Reason,UserName,Comment,NumNodes,NumCPUs,TimeUsed,TimeLimit,NodeList,SubmitTime,StartTime,exit_code,WorkDir,Dependency,Name
queue=$(SLURM_BITSTR_LEN=0 SLURM_TIME_FORMAT='%m/%d/%Y %T' squeue "${options[@]}" --Format="${fields//,/:$'\x1f',}:") || exit 1

WANTED=$(printf '%s\n' "${wanted[@]}") awk -F '\037' -v full=$full -v tasks=$tasks -v wide=$wide -v ge=$gridengine -v kinds="$kinds" '
function clock(time, parts, n) {
  n = split(time, parts, /[-:]/)
  return n < 2 ? "--" : sprintf("%02d:%02d:%02d", parts[n - 3] * 24 + parts[n - 2], parts[n - 1], parts[n])
}
function state() {
  if ($3 == "PD") return $4 ~ /Held/ || $16 ~ /:/ ? "H" : $4 == "BeginTime" ? "W" : "Q"
  return $3 == "CF" ? "Q" : $3 == "R" ? "R" : $3 == "CG" ? "E" : $3 == "S" ? "S" : "F"
}
function is_wanted(i, id, hit) {
  for (i = 1; i <= asked; i++) {
    id = want[i]
    if (id ~ /^[0-9]/) sub(/(\[\])?(\..*)?$/, "", id)
    if (id == $1 || id == $1 "[" $2 "]" || id == $17) hit = found[i] = 1
    if (id == $1 "[" $2 "]") tasks = "true"
  }
  return !asked || hit
}
function pbs_id() { return $1 ($2 == "N/A" ? "" : tasks == "true" ? "[" $2 "]" : "[]") ".head" }
function pbs_full() {
  printf "Job Id: %s\n    Job_Name = %s\n    Job_Owner = %s@head\n    job_state = %s\n    queue = all\n", pbs_id(), $17, $5, state()
  printf "    resources_used.walltime = %s\n    Resource_List.ncpus = %s\n    Resource_List.nodect = %d\n", clock($9), $8, $7
  if (clock($10) != "--") print "    Resource_List.walltime = " clock($10)
  if ($11 != "") print "    exec_host = " $11
  if (state() == "F") print "    Exit_status = " ($3 == "CD" ? 0 : $14 + 0 >= 256 ? int($14 / 256) : $14 + 0 ? $14 + 0 : 271)
  print "    Variable_List = PBS_O_WORKDIR=" $15 "\n"
}
function pbs_row(first, form) {
  if (wide == "true") {
    form = "%-15s %-10s %-8s %-10s %-6s %3s %3s %-6s %-8s %s %s\n"
    if (first) printf "\nhead:\n%66s%s\n" form form, "", "Req'\''d  Req'\''d      Elap", "Job ID", "Username", "Queue", "Jobname", "SessID", "NDS", "TSK", "Memory", "Time", "S", "Time",
      "---------------", "----------", "--------", "----------", "------", "---", "---", "------", "--------", "-", "--------"
    printf form, pbs_id(), $5, "all", word, "--", $7 + 0, $8, "--", clock($10), state(), clock($9)
  } else {
    form = "%-17s %-16s %-16s %8s %s %s\n"
    if (first) printf form form, "Job id", "Name", "User", "Time Use", "S", "Queue", "-----------------", "----------------", "----------------", "--------", "-", "-----"
    printf form, pbs_id(), word, $5, clock($9), state(), "all"
  }
}
function gridengine_full() {
  printf "==============================================================\njob_number:                 %s\n", $1
  printf "submission_time:            %s\nowner:                      %s\ncwd:                        %s\njob_name:                   %s\n", $12, $5, $15, $17
}
function gridengine_row(first, form, runs) {
  form = "%7s %-7s %-10s %-12s %-5s %-19s %-30s %5s %s\n"
  if (first) printf form "%s\n", "job-ID ", "prior", "name", "user", "state", "submit/start at", "queue", "slots", "ja-task-ID",
    "-----------------------------------------------------------------------------------------------------------------"
  runs = state() ~ /[RES]/
  printf form, $1, "0.00000", word, $5, runs ? "r" : state() == "H" ? "hqw" : "qw", runs ? $13 : $12, runs ? "all.q@" first_host() : "", $8, $2 == "N/A" ? "" : $2
}
function first_host(host) {
  host = $11
  if (match(host, /^[^,[]*\[[0-9]+/)) host = substr(host, 1, RLENGTH)
  sub(/\[/, "", host)
  sub(/,.*/, "", host)
  return host
}
BEGIN { asked = split(ENVIRON["WANTED"], want, "\n") }
NF >= 17 && is_wanted() && (kinds == "" || index(kinds, state() ~ /[RES]/ ? "r" : "p") || (index(kinds, "h") && state() == "H")) {
  rows[++count] = $0
  others += $6 != "gridengine"
}
END {
  ge = ge == "true" || (count && !others && !(asked && full == "true"))
  for (row = 1; row <= count; row++) {
    $0 = rows[row]
    word = $17
    gsub(/[[:space:][:cntrl:]]/, "_", word)
    if (ge && !(full == "true" && asked)) gridengine_row(row == 1)
    else if (seen[ge ? $1 : pbs_id()]++) continue
    else if (ge) gridengine_full()
    else if (full == "true") pbs_full()
    else pbs_row(row == 1)
  }
  for (i = 1; i <= asked; i++) {
    if (found[i]) continue
    print (ge ? "Following jobs do not exist:\n" : "qstat: Unknown Job Id ") want[i] >"/dev/stderr"
    status = ge ? 1 : 153
  }
  exit status
}' <<<"$queue"
