#!/bin/bash
# Builds the web app and the API's description into build/web, for the program to embed.
set -euo pipefail
cd "$(dirname "$0")/../web"

if ! cmp -s package-lock.json node_modules/.installed; then
  npm ci
  cp package-lock.json node_modules/.installed
fi
node build.ts
