# shellcheck shell=bash
# All that is particular to Debian. Another distribution needs these same functions.

apt_get() {
  DEBIAN_FRONTEND=noninteractive apt-get --quiet=2 --no-install-recommends -o DPkg::Lock::Timeout=600 -o Acquire::Retries=3 \
    -o Dpkg::Use-Pty=0 -o Dpkg::Options::=--force-confold -o Dpkg::Options::=--force-unsafe-io "$@"
}

# The way out may come a moment after the machine, and a daily update may hold the lists.
refresh_lists() {
  for _ in {1..20}; do
    apt_get --error-on=any update && return 0
    sleep 5
  done
  fail "the package servers cannot be reached"
}

# packages_for ROLE NEED
packages_for() {
  case $2 in
    parallel) echo glusterfs-client ;;
    gridengine) echo gridengine-exec gridengine-client && { [ "$1" != head ] || echo gridengine-master; } ;;
    gridftp) echo globus-gridftp-server-progs ;;
    gromacs) echo gromacs ;;
  esac
}

# install_packages ROLE PACKAGE...: muster's own for that role and for the machine's needs, and these.
install_packages() {
  local role=$1 output need
  shift
  # shellcheck disable=SC2046,SC2154 # they are words, and cloud.sh sets it
  for need in "${needs[@]}"; do set -- $(packages_for "$role" "$need") "$@"; done
  if [ "$role" = storage ]; then
    set -- glusterfs-client xfsprogs nfs-common curl iproute2
  else
    set -- munge slurmd slurm-client slurm-wlm-basic-plugins nfs-common nftables rsync curl openssh-server libnss-extrausers sudo \
      lmod git patch bzip2 xz-utils unzip zstd file hpcc iperf3 libopenblas0-serial python3-numpy python3-scipy r-base-core podman podman-docker crun \
      openmpi-bin libopenmpi-dev ibverbs-providers gcc g++ gfortran make libc6-dev python3 "$@"
  fi
  [ "$role" != head ] || set -- slurmctld slurmdbd slurm-wlm-mysql-plugin mariadb-server-core mariadb-client-core \
    rclone nfs-kernel-server unattended-upgrades "$@"
  # muster starts the schedulers itself, with its own key, and needs none of the rest. MariaDB's core packages have no unit.
  for unit in {munge,slurm{d,ctld,dbd},gridengine-{exec,master},globus-gridftp-{server,sshftp},exim4}.service \
    podman{,-restart,-auto-update}.service podman.socket {podman-auto-update,exim4-base}.timer; do
    [ -L "/etc/systemd/system/$unit" ] || ln -sf /dev/null "/etc/systemd/system/$unit"
  done
  # shellcheck disable=SC2016 # dpkg-query expands it
  output=$(dpkg-query --show --showformat='${db:Status-Status}\n' -- "$@" 2>&1) &&
    ! grep -qvx installed <<<"$output" && return 0
  refresh_lists
  # muster has a cell of its own.
  debconf-set-selections <<<'gridengine-common shared/gridengineconfig boolean false'
  dpkg --configure --pending
  output=$(apt_get install -- "$@" 2>&1) || fail "installing packages failed: $(grep '^E:' <<<"$output" | tr '\n' ' ')"
  rm -f /etc/munge/munge.key
}

# For the newest kernel, which an image will boot, and for the running one if the archive still has them.
install_kernel_headers() {
  install_packages compute "linux-headers-cloud-$(dpkg --print-architecture)"
  [ "$role" = builder ] || apt_get install "linux-headers-$(uname -r)" >/dev/null || true
}

install_gpu_driver() {
  [ ! -x /usr/bin/nvidia-smi ] || return 0
  find /etc/apt -name '*.sources' -exec sed -i 's/^Components: main$/& contrib non-free non-free-firmware/' {} +
  install_kernel_headers
  install_packages compute nvidia-kernel-dkms nvidia-smi libcuda1 firmware-nvidia-gsp
}

# install_kernel_module NAME FOLDER OPTION: builds one that Debian's kernel leaves out, from Debian's kernel source.
install_kernel_module() {
  local work headers
  install_kernel_headers
  install_packages compute linux-source xz-utils
  work=$(mktemp -d)
  tar --extract --file /usr/src/linux-source-*.tar.xz --directory "$work" --strip-components=1 --wildcards "*/$2"
  for headers in /lib/modules/*/build; do
    make --silent --jobs --directory "$headers" M="$work/$2" "$3=m" clean >/dev/null &&
      make --silent --jobs --directory "$headers" M="$work/$2" "$3=m" modules &&
      install -D --mode=644 "$work/$2/$1.ko" "${headers%/*}/updates/$1.ko" &&
      depmod "$(basename "${headers%/*}")"
  done
  rm -rf "$work"
}

apply_updates() {
  refresh_lists
  apt_get dist-upgrade >/dev/null || fail "installing updates failed"
  apt_get clean
}

# quiet_services stop|disable: a node has an sshd of muster's own, and is not updated under its jobs.
quiet_services() {
  systemctl "$1" ssh.socket ssh.service apt-daily.timer apt-daily-upgrade.timer 2>/dev/null || true
}

start_file_server() {
  systemctl start nfs-server.service
  exportfs -ra
}

# Security updates, daily.
keep_updated() {
  printf 'APT::Periodic::%s "1";\n' Update-Package-Lists Unattended-Upgrade >/etc/apt/apt.conf.d/20auto-upgrades
}
