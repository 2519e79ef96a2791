#!/bin/bash
# Runs Hadoop's mini cluster on loopback, in the foreground. Needs a JDK and Maven.
set -euo pipefail
dir=${1:?usage: $0 DIR HTTP_PORT} port=${2:?}
here=$(dirname "$0")/hdfs

mvn --quiet --batch-mode --file "$here/pom.xml" dependency:build-classpath \
    -Dmdep.outputFile="$dir/classpath"
exec java -Xmx512m -XX:TieredStopAtLevel=1 --add-opens java.base/java.lang=ALL-UNNAMED \
    -cp "$(cat "$dir/classpath")" "$here/Cluster.java" "$dir" "$port"
