#!/bin/sh
# Measures what docs/performance.md reports. Run it through `make bench`, on a quiet machine.
# PEER names Fluxion's resource-query, to run beside ours; that takes about 15 minutes and 11 GiB.
set -eu
GO=${GO:-go} SHARED=${SHARED:-../shared} PEER=${PEER:-}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

section() { printf '\n== %s\n' "$1"; }

go_bench() {
	pattern=$1
	shift
	"$GO" test -run '^$' -bench "$pattern" -timeout 1h "$@" | grep -v '^\(goos\|goarch\|pkg\|PASS\|ok\)'
}

load_jgf() {
	echo quit | /usr/bin/time -f "$1: %e s, %M KiB" "$2" -L "$scratch/machine.json" -f jgf -d
}

workloads() {
	for nodes in 1024 11264; do
		section "Workloads on $nodes nodes"
		"$SHARED/bench/compare" bin/resource-query --nodes "$nodes" ${PEER:+--peer "$PEER"}
	done
	section "Loading 112640 nodes"
	"$SHARED/bench/compare" bin/resource-query --nodes 112640 load

	section "Loading 11264 nodes from JGF"
	python3 -B -c 'import sys; sys.path.insert(0, sys.argv[1]); import workloads; print(workloads.deep(11264))' \
		"$SHARED/bench" >"$scratch/machine.graphml"
	echo 'find status=up' | bin/resource-query -L "$scratch/machine.graphml" -F jgf | grep '^{' >"$scratch/machine.json"
	load_jgf ours bin/resource-query
	[ -z "$PEER" ] || load_jgf peer "$PEER"
}

if [ -e "$SHARED/bench/compare" ]; then
	workloads
else
	echo "Skipping the workloads: $SHARED is absent."
fi
section "A busy machine"
[ ! -e "$SHARED/scenarios/run" ] || "$SHARED/scenarios/run" bin/slotwise load || true # a miss is a figure too
go_bench BusyMachine ./internal/scheduler -benchtime 10x
section "The floor"
go_bench Floor ./internal/repl
section "Jobspecs that repeat, and that all differ"
go_bench Match ./internal/repl
section "Hard states"
go_bench . ./traverser
section "Dataflow plans"
go_bench Plan ./internal/dataflow
section "The service"
go_bench 'Match|Queue' ./internal/httpapi/server -benchtime 10x
go_bench Restart ./internal/daemon/service
section "Trace replay"
go_bench Length ./internal/sim/tracesim
