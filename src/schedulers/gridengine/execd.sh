# shellcheck shell=bash disable=SC2154 # follows machine.sh
root=@root@
programs=@programs@

# Debian's commands look for the cluster here.
scheduler_connect() {
  mkdir -p /var/lib/gridengine
  [ -L /var/lib/gridengine/default ] || rm -rf /var/lib/gridengine/default
  ln -sfn "$root/default" /var/lib/gridengine/default
}

# sge_execd runs jobs as whomever it is told. As the cluster's one user, it can become nobody else.
scheduler_work() {
  local as_owner=()
  ((UID != 0)) || as_owner=(setpriv --reuid "$owner_uid" --regid "$owner_uid" --init-groups)
  "${as_owner[@]}" mkdir -p /tmp/.gridengine
  ulimit -l unlimited 2>/dev/null # for the fabric's drivers
  env -i PATH=/usr/local/bin:/usr/bin:/bin LANG=C.UTF-8 SGE_ROOT="$root" SGE_ND=1 \
    "${as_owner[@]}" "$programs/sge_execd" >/dev/null 2>/run/execd.err
  echo "sge_execd ended with status $?: $(tail -n 1 /run/execd.err)"
}
