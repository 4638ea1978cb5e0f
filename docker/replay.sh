#!/bin/sh
# Usage: replay.sh BROKER FILE.gz. Sends each line to k8s-audit, with the header cluster=demo.
set -eu
gzip -dc "$2" | awk '{ print "cluster:demo\t" $0 }' |
  /opt/kafka/bin/kafka-console-producer.sh --bootstrap-server "$1" --topic k8s-audit \
    --reader-property parse.headers=true
