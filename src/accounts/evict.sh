#!/bin/bash
# Ends every process of those who are leaving. This is all that the head's key for root may do on a node.
leaving=@leaving@

while read -r uid; do
  setpriv --reuid "$uid" --regid "$uid" --clear-groups /bin/sh -c 'kill -KILL -1' 2>/dev/null
done <"$leaving"
exit 0
