#!/bin/bash
# The start of every machine's script, which runs as root.
owner=@owner@
owner_uid=@owner_uid@
single_account=@single_account@
published=@published@
commands=@commands@
software=@software@
only_data=@only_data@

fail() {
  echo "$1"
  exit 1
}

# For every bash that a person starts. Batch jobs get the same from the scheduler.
use_modules() {
  local line="export BASH_ENV=/usr/share/lmod/lmod/init/bash MODULEPATH=\${MODULEPATH:-/software/modules}; . \$BASH_ENV" usual
  [ -L /software ] || ln -s "$software/$HOSTTYPE" /software
  usual=$(</etc/bash.bashrc)
  [[ $usual != "$line"* ]] || return 0
  # First, since the rest ends early without a terminal.
  printf '%s\n' "$line" "$usual" >/etc/bash.bashrc
}

name_machine() {
  hostname "$1"
  echo "$1" >/etc/hostname
  ln -sf "$published/hosts" /etc/
}

# So that `muster data export` gets everyone's files. No job runs meanwhile.
allow_export() {
  local rule="\"$owner\" ALL=(root) NOPASSWD: /usr/bin/rsync" file=/etc/sudoers.d/muster-export
  [ -d /etc/sudoers.d ] || file=/etc/sudoers
  if [ "$only_data" = true ]; then
    command install -m 440 /dev/stdin $file <<<"$rule"
  elif [ -e /etc/sudoers.d/muster-export ]; then
    rm /etc/sudoers.d/muster-export
  fi
}

# become NAME [STEP]: names the machine, adds the owner's account, and takes a last step that needs root. Where the
# machine has only one user id, it then runs this script again as the owner, since daemons that take themselves for
# root would try to switch users.
become() {
  [ "$UID" = 0 ] || return 0
  name_machine "$1"
  [[ $(</etc/passwd) == *$'\n'"$owner:"* ]] || echo "$owner:x:$owner_uid:$owner_uid::/home/$owner:/bin/bash" >>/etc/passwd
  [[ $(</etc/group) == *":$owner_uid:"* ]] || echo "$owner:*:$owner_uid:" >>/etc/group
  mkdir -p /etc/ssh /run/sshd
  ln -sf "$published/ssh/ssh_config" /etc/ssh/
  if [ -w /usr/local/bin ]; then
    for command in $commands; do ln -sf "$published/bin/$command" /usr/local/bin/; done
  fi
  use_modules
  use_containers
  allow_export
  "${2:-true}"
  if [ "$single_account" = true ]; then
    exec unshare --map-user="$owner_uid" --map-group="$owner_uid" bash "$0"
  fi
}

# run_commands WHAT TEXT: the user's own, from the cluster file.
run_commands() {
  [ -n "$2" ] || return 0
  printf %s "$2" >"/run/$1"
  bash -e "/run/$1" </dev/null || fail "$1 failed with status $?: $(tail -n 1 /run/console)"
}
