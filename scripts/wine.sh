#!/usr/bin/env bash
# Runs a Windows program under Wine, in a prefix of the project's own that poses as Windows 10.
#
#   wine.sh PROGRAM [ARGUMENT...]   run it; signals reach the program directly
#   wine.sh --stop                  end everything that runs in the prefix
set -euo pipefail

cache=${ETWMETER_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/etwmeter}
export WINEPREFIX=${ETWMETER_WINEPREFIX:-$cache/wine}
export WINEDEBUG=${WINEDEBUG:--all}
export WINEDLLOVERRIDES="mscoree,mshtml=;winedbg.exe,winemenubuilder.exe=d;tdh=n,b;${WINEDLLOVERRIDES:-}"
# Wine decodes arguments and file names by the locale.
export LC_ALL=C.UTF-8

if [[ ${1:?usage: wine.sh PROGRAM [ARGUMENT...] | --stop} == --stop ]]; then
    if [[ -d $WINEPREFIX ]]; then
        wineserver --kill || true # It fails when no server runs.
        wineserver --wait
    fi
    exit
fi

# Wine's background processes inherit the streams of the first program, and whoever reads that
# program's output would wait for them. So they are started apart, and stay for a minute.
mkdir -p "$WINEPREFIX"
(
    flock 9
    if wineserver --persistent=60 9>&-; then
        wine wineboot 9>&-
    fi
    if [[ ! -e $WINEPREFIX/ready ]]; then
        wine winecfg -v win10 9>&-
        touch "$WINEPREFIX/ready"
    fi
) 9>"$WINEPREFIX.lock" </dev/null >"$WINEPREFIX.log" 2>&1 || {
    echo "wine.sh: Wine did not start: $(cat "$WINEPREFIX.log")" >&2
    exit 1
}

exec wine "$@"
