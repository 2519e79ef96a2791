#!/bin/bash
# Runs SeaweedFS on loopback, in the foreground, as an S3 server that needs the key test-id with
# test-secret. Without `weed` on the path, micromamba installs it from conda-forge.
set -euo pipefail
dir=${1:?usage: $0 DIR S3_PORT FILER_PORT SIX_MORE_PORTS...}

home=${XDG_CACHE_HOME:-$HOME/.cache}/davit-tests/seaweedfs
PATH=$PATH:$home/bin
command -v weed || micromamba create --yes --quiet --prefix "$home" --override-channels \
    --channel conda-forge seaweedfs=4.18

cat >"$dir/s3.json" <<END
{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
                 "credentials": [{"accessKey": "test-id", "secretKey": "test-secret"}]}]}
END
cd "$dir"
exec weed server -dir="$dir" -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false \
    -master.peers=none -master.volumeSizeLimitMB=1024 -volume.max=30 -volume.preStopSeconds=0 \
    -s3 -s3.config=s3.json -s3.domainName=localhost -s3.port.iceberg=0 \
    -s3.localSocket=s3.sock -filer.localSocket=filer.sock \
    -s3.port="$2" -filer.port="$3" -master.port="$4" -volume.port="$5" \
    -s3.port.grpc="$6" -filer.port.grpc="$7" -master.port.grpc="$8" -volume.port.grpc="$9"
