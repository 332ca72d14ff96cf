#!/usr/bin/env bash
# The body of ./dev test, once the three presets are built: runs every suite, even after one fails.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
python=${PYTHON:-python3}
failed=()

ETWMETER_WINEPREFIX=$(mktemp -d)/wine || exit
export ETWMETER_WINEPREFIX
trap 'scripts/wine.sh --stop; rm -rf "${ETWMETER_WINEPREFIX%/wine}"' EXIT
trap 'exit 130' INT TERM

suite() {
    local name=$1
    shift
    printf '\n== %s\n' "$name"
    "$@" || failed+=("$name")
}

# ctest shows nothing of a program that passes, not even the cases that it skipped.
unit_tests() {
    local status=0
    ctest --preset "$1" --parallel "$(nproc)" || status=$?
    tr -d '\r' <"build/$1/Testing/Temporary/LastTest.log" | awk '
        /^[0-9]+\/[0-9]+ Test: / { program = $3 }
        /^\[  SKIPPED \] / && !/listed below/ && !seen[program $0]++ {
            print "SKIPPED " program ": " substr($0, 14)
        }'
    return "$status"
}

backend_versions() {
    local name program
    for name in prometheus promtool otelcol; do
        program=$(scripts/backends.sh "$name") || return
        "$program" --version 2>&1 | sed -n 1p
    done
    WINEDEBUG=-all wine --version
}

e2e_tests() {
    ETWMETER=$PWD/build/$1/etwmeter ETWMETER_EXE=$PWD/build/windows/etwmeter.exe \
        "$python" -m pytest -m "$2"
}

suite "lint" "$python" scripts/lint.py check
for preset in linux sanitize windows; do
    suite "unit tests, $preset" unit_tests "$preset"
done
suite "backends" backend_versions
for preset in linux sanitize; do
    suite "end-to-end tests, $preset" e2e_tests "$preset" "not wine and not install"
done
suite "end-to-end tests, windows" e2e_tests linux "wine and not install"
suite "installation" e2e_tests linux install

echo
if ((${#failed[@]} > 0)); then
    printf 'FAILED: %s\n' "${failed[@]}"
    exit 1
fi
echo "All suites passed."
