#!/usr/bin/env bash
# The bodies of ./dev test and ./dev coverage, once their presets are built. Runs every suite, even
# after one fails.
#
#   test.sh all|coverage
set -uo pipefail
cd "$(dirname "$0")/.." || exit
python=${PYTHON:-python3}
failed=()

ETWMETER_WINEPREFIX=$(mktemp -d)/wine || exit
export ETWMETER_WINEPREFIX
trap 'scripts/wine.sh --stop; rm -rf "${ETWMETER_WINEPREFIX%/wine}"' EXIT
trap 'exit 130' INT TERM

suite() {
    local name=$1 start=$SECONDS
    shift
    printf '\n== %s\n' "$name"
    "$@" || failed+=("$name")
    printf '== %s took %d s\n' "$name" $((SECONDS - start))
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

# e2e_tests LINUX_PRESET WINDOWS_PRESET MARKS
# The tests wait much, so a core takes two. Each worker may make a Wine prefix, so there are few.
e2e_tests() {
    local workers=$(($(nproc) < 4 ? $(nproc) * 2 : 8))
    ETWMETER=$PWD/build/$1/etwmeter ETWMETER_EXE=$PWD/build/$2/etwmeter.exe \
        "$python" -m pytest --numprocesses "$workers" --dist loadfile -m "$3"
}

all() {
    suite "lint" "$python" scripts/lint.py check
    for preset in linux sanitize threads windows; do
        suite "unit tests, $preset" unit_tests "$preset"
    done
    suite "backends" backend_versions
    suite "end-to-end tests, linux and windows" e2e_tests linux windows ""
    suite "end-to-end tests, sanitize" e2e_tests sanitize windows "not wine and not install"
}

# A line counts once, and as run if either system ran it.
coverage_report() {
    local common=(gcovr --root . --filter agent/ --filter exporters/)
    local read=("${common[@]}" -j "$(nproc)" --gcov-ignore-parse-errors)
    "${read[@]}" --json build/coverage/linux.json build/coverage &&
        "${read[@]}" --json build/coverage/windows.json build/coverage-windows \
            --gcov-executable x86_64-w64-mingw32-gcov &&
        "${common[@]}" --add-tracefile build/coverage/linux.json \
            --add-tracefile build/coverage/windows.json --txt build/coverage/lines.txt \
            --print-summary --fail-under-line 90
}

coverage() {
    find build/coverage build/coverage-windows -name '*.gcda' -delete
    for preset in coverage coverage-windows; do
        suite "unit tests, $preset" unit_tests "$preset"
    done
    suite "end-to-end tests" e2e_tests coverage coverage-windows "not install"
    suite "coverage, by file in build/coverage/lines.txt" coverage_report
}

case ${1:?usage: test.sh all|coverage} in
coverage) coverage ;;
*) all ;;
esac

echo
if ((${#failed[@]} > 0)); then
    printf 'FAILED: %s\n' "${failed[@]}"
    exit 1
fi
echo "All suites passed."
