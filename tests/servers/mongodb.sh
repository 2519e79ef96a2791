#!/bin/bash
# Runs MongoDB in DIR on loopback, in the foreground; options go to it. DIR/cert.pem is a
# certificate for it, and DIR/server.pem the same with its key. Without `mongod` on the path,
# micromamba installs it and its tools from conda-forge.
set -euo pipefail
dir=${1:?usage: $0 DIR PORT [OPTION...]} port=${2:?}
shift 2

home=${XDG_CACHE_HOME:-$HOME/.cache}/davit-tests/mongodb
PATH=$PATH:$home/bin
command -v mongod || micromamba create --yes --quiet --prefix "$home" --override-channels \
    --channel conda-forge mongodb mongo-tools

mkdir -p "$dir/data"
cd "$dir"
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test \
    -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem
cat key.pem cert.pem >server.pem
exec mongod --dbpath data --bind_ip 127.0.0.1 --port "$port" --nounixsocket --quiet \
    --setParameter diagnosticDataCollectionEnabled=false "$@"
