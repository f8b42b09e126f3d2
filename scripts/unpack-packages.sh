#!/bin/bash
# Unpacks Debian's Slurm, munge, sshd, sudo, MariaDB, Lmod, rclone, Gluster and benchmarks into a folder that
# local nodes see on top of /usr.
# Installing them would start and enable their services on this machine. Needs no root.
# Does nothing if the folder was made from the same list; with --check, only tells that by its exit status.
set -euo pipefail

target=${1:?usage: unpack-packages.sh FOLDER [--check]}
daemons=(slurmctld munge openssh-server mariadb-server-core)
wanted=("${daemons[@]}" slurmd slurmdbd slurm-client slurm-wlm-basic-plugins slurm-wlm-mysql-plugin
  openssh-sftp-server mariadb-client-core rclone libnss-extrausers sudo lmod hpcc iperf3 libopenblas0-serial
  glusterfs-client glusterfs-common glusterfs-cli podman podman-docker crun conmon golang-github-containers-common
  gridengine-common gridengine-master gridengine-exec gridengine-client)

[ "$(cat "$target/list" 2>/dev/null)" != "${wanted[*]}" ] || exit 0
[ "${2:-}" != --check ] || exit 1

# Their libraries too, where this machine lacks them.
mapfile -t libraries < <(apt-get install --simulate --no-install-recommends "${wanted[@]}" |
  awk '$1 == "Inst" && $2 ~ /^(lib|lua|tcl)/ && $3 !~ /^\[/ { print $2 }')

work=$(mktemp -d "$target.XXXXXX")
trap 'rm -rf "$work"' EXIT
mkdir "$work/debs" "$work/all" "$work/new"
(cd "$work/debs" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "${wanted[@]}" "${libraries[@]}")
for deb in "$work"/debs/*.deb; do
  dpkg-deb --extract "$deb" "$work/all"
done

mv "$work/all/usr" "$work/new/"
if [ -d "$work/all/lib" ]; then
  cp -a "$work/all/lib" "$work/new/usr/"
fi
rm -rf "$work/new/usr/lib/systemd"
# MariaDB's repair tools, of 5M each.
rm -f "$work"/new/usr/bin/{innochecksum,resolveip,mariadb-check,mariadb-upgrade,mysqlcheck,mysql_upgrade}
# Debian's install scripts would make these links.
for program in "$work"/new/usr/sbin/*-wlm; do
  [ ! -e "$program" ] || ln -sf "${program##*/}" "${program%-wlm}"
done
for daemon in "${daemons[@]}"; do
  # shellcheck disable=SC2016 # dpkg-deb expands these
  dpkg-deb --show --showformat='${Package} ${Version}\n' "$work/debs/${daemon}_"*.deb
done >"$work/new/versions"
echo "${wanted[*]}" >"$work/new/list"

chmod -R a+rX "$work/new"
# A cluster that is running still uses the old files.
rm -rf "$target.old"
[ ! -e "$target" ] || mv "$target" "$target.old"
mv "$work/new" "$target"
