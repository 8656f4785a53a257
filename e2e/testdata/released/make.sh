#!/usr/bin/env bash
# Writes the archives beside it with the commands of the first release (commit e4a6cd1): make.sh FOLDER_OF_COMMANDS
set -euo pipefail
PATH=$1:$PATH
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'kill -9 $(jobs -p) 2>/dev/null || true; rm -rf "$work"' EXIT
cd "$work"
export OUTCORE_MEMORY=128MiB OUTCORE_THREADS=1 OUTCORE_STORE=store
pack() { tar --sparse --owner=0 --group=0 --numeric-owner -czf "$here/$1.tar.gz" "${@:2}"; }

fill() {
  submit run 'arange(35, dtype="int16").reshape(5, 7)' -o @grid --chunk 2,3
  submit run 'arange(3)' -o @größe/ü
  submit run 'arange(1000) * 0.5' -o @größe/ü
  submit run 'arange(3)' -o @gone
  submit run 'arange(4)' -o @gone
  submit rm @gone
}

# The job has a fact, a written output and some partial sums when it is interrupted.
interrupt() {
  submit run 'even = grid[grid % 2 == 0]; total = (arange(10**9) % 7).sum() + even.sum()' -o even=@even -o total=@total &
  until [ "$(cat $1/journal 2>/dev/null | wc -l)" -gt 12 ]; do sleep 0.01; done
  kill -INT $!
  wait $! || true
}

set -m # so that background commands hear SIGINT
fill
interrupt 'store/scratch/*'
pack store store

export OUTCORE_SERVER=nats://127.0.0.1:24917
worker --listen 127.0.0.1:24917 --store worker0 --durable durable &
until submit workers; do sleep 1; done
worker --store worker1 --durable durable &
sleep 2
fill
submit run '(arange(4 * 10**7) // 10**7).astype("int8")' -o @wide
interrupt 'worker?/clusters/*/scratch/*'
submit cancel "$(submit run '(arange(10**11) % 7).sum()' -o @grid --detach)"
sleep 2
kill -9 $(jobs -p) # after which the records of @gone and of the cancelled job come back
wait || true
pack cluster worker0 worker1
pack durable durable
