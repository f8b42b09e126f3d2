#!/bin/bash
# Runs sge_qmaster. It believes any client, and runs programs for one that claims to be a manager. So it gets no
# more than the cluster's one user has anyway: that user's id, and no sight of the controller's files.
set -eu
owner=@owner@
owner_uid=@owner_uid@
state=@state@
hidden=(@state_root@ @run@)
published=@published@
root=@root@
spool=@spool@
programs=@programs@
pid_file=@pid_file@
last_job=@last_job@
defaults=/usr/share/gridengine

confine() {
  mkdir -p "$state/spool" "$spool" "$root/default"
  [ "$1" = one_id ] || chown "$owner_uid:$owner_uid" "$state/spool" "$root/default"
  mount --bind "$state/spool" "$spool"
  mount --bind "$root/default" "$root/default"
  mount --rbind "$published" "$published"
  mount -o remount,bind,ro "$published"
  for folder in "${hidden[@]}"; do mount -t tmpfs -o ro,size=4k tmpfs "$folder"; done
  # With one id, the controller's own files in these are that user's too.
  for folder in /run /etc /root; do
    [ "$1" != one_id ] || { mount --rbind "$folder" "$folder" && mount -o remount,bind,ro "$folder"; }
  done
}

# The values in global.conf replace Debian's.
settings() { awk '!/^#/ && !seen[$1]++' "$root/global.conf" "$defaults/default-configuration"; }

create_database() {
  rm -rf "$spool/database"
  mkdir -p "$spool/database" "$spool/job_scripts"
  "$programs/spoolinit" berkeleydb libspoolb "$spool/database" init
  settings >"$spool/global"
  "$programs/spooldefaults" configuration "$spool/global"
  "$programs/spooldefaults" complexes "$defaults/util/resources/centry"
  "$programs/spooldefaults" usersets "$defaults/util/resources/usersets"
  "$programs/spooldefaults" managers "$owner"
  : >"$spool/created"
}

case ${1:-} in
  '')
    echo $$ >"$pid_file"
    ((UID == 0)) || exec unshare --user --map-root-user --mount "$0" one_id
    exec unshare --mount "$0" many_ids
    ;;
  one_id)
    confine one_id
    # Mounts that a user namespace inherits cannot be undone from inside it.
    exec unshare --map-user="$owner_uid" --map-group="$owner_uid" "$0" serve
    ;;
  many_ids)
    confine many_ids
    exec setpriv --reuid "$owner_uid" --regid "$owner_uid" --clear-groups --no-new-privs "$0" serve
    ;;
esac

cd "$spool"
mkdir -p "$root/default/common"
cp "$root/bootstrap" "$root/default/common/"
echo head >"$root/default/common/act_qmaster"
: >>"$root/default/common/accounting"
export SGE_ROOT=$root SGE_CELL=default LD_LIBRARY_PATH=$programs
[ ! -e messages ] || mv messages messages.old
[ -e created ] || create_database
[[ -s jobseqnum && $(<jobseqnum) -ge $last_job ]] || echo "$last_job" >jobseqnum
# Names and addresses pass from one machine to the next far sooner than it would look them up again.
export SGE_COMMLIB_HOST_LIST_{LIFE_TIME=3,UPDATE_TIME=2,RERESOLVE_TIME=1}
SGE_ND=1 exec "$programs/sge_qmaster" >/dev/null
