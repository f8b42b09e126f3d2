# shellcheck shell=bash
# Reads lines of "USER UID", and gives each a whole home or none.
set -e
while read -r user uid; do
  rm -rf /home/.new
  mkdir -m 700 /home/.new
  cp -RL /etc/skel/. /home/.new
  # First, since the usual file ends early in a shell without a terminal.
  printf '# For project folders. Outside those, your group is you alone.\numask 002\n\n' >/home/.new/.bashrc
  [ ! -e /etc/skel/.bashrc ] || cat /etc/skel/.bashrc >>/home/.new/.bashrc
  chown -R "$uid:$uid" /home/.new
  mv -T /home/.new "/home/$user"
done
