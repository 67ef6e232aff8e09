# What the libraries of both sets of cases use. $T is the scratch folder, and $LAST the last process spawned.

fail() { tail -n 20 "$T/log" >&2; echo "$*" >&2; exit 1; }
fixed() { [ "${FIX:-0}" != 0 ]; }
broken_or_fixed() { if fixed; then echo "$2"; else echo "$1"; fi; }

family() { # PID: prints it and its descendants
	local child
	echo "$1"
	cat /proc/"$1"/task/*/children 2>/dev/null | tr ' ' '\n' | while read -r child; do family "$child"; done
}

await() { # COMMAND...: until it succeeds, while the last process spawned lives
	for _ in $(seq 300); do
		"$@" >/dev/null 2>&1 && return
		[ -d "/proc/$LAST" ] || break
		sleep 0.1
	done
	fail "not ready: $*"
}
