# shellcheck shell=bash disable=SC2154 # part of wrapper.sh
m_keeps_paths=false m_lists_outputs=false m_inputs=() m_outputs=() m_renamed=()

# HTCondor runs a copy, so a program need not be marked as one.
take_program() {
  local program=${m_command[0]}
  [[ $program != */* || (-f $program && -x $program) ]] && return 0
  m_command[0]=$m_spool/program/${program##*/}
  install -D -m 700 -- "$program" "${m_command[0]}" 2>/dev/null || fail "the job is to run $program, which is not there"
}

# As with rsync, a folder's name with a slash at its end means what the folder holds.
copy_in() {
  local input
  for input in "${m_inputs[@]}"; do
    if $m_keeps_paths && [[ $input != /* ]]; then
      cp -RL --parents -- "$input" "$m_scratch/"
    else
      cp -RL -- "${input/%\//\/.}" "$m_scratch/"
    fi || fail "the job's input $input cannot be copied"
  done
  cd "$m_scratch" || exit 1
  find . -maxdepth 1 -type f -printf '%P %s %T@\0' >"$m_spool/given"
}

copy_out() {
  local output target i status=0
  cd "$m_scratch" || return 1
  $m_lists_outputs || mapfile -d '' m_outputs < <(
    find . -maxdepth 1 -type f -printf '%P %s %T@\0' | grep -zvxFf <(tr '\0' '\n' <"$m_spool/given") | sed -z 's/ [^ ]* [^ ]*$//'
  )
  for output in "${m_outputs[@]}"; do
    target=${output##*/}
    ! $m_keeps_paths || target=$output
    for ((i = 0; i < ${#m_renamed[@]}; i += 2)); do
      [[ ${m_renamed[i]} != "$output" && ${m_renamed[i]} != "${output##*/}" ]] || target=${m_renamed[i + 1]}
    done
    [[ $target == /* ]] || target=$m_folder/$target
    mkdir -p "${target%/*}/" && cp -RT -- "$output" "$target" && continue
    echo "muster: the job's output $output cannot be copied to $target" >&2
    status=1
  done
  return $status
}
