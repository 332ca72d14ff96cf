#!/usr/bin/env bash
# Prints the path of prometheus, promtool or otelcol: the one on PATH, else one in the cache, which
# is first unpacked or built from Debian's packages. Nothing is installed on the system. otlp-proto
# is a folder of OTLP's official .proto files, compiled to C++.
#
# actionlint and pwsh, which Debian lacks, come from conda-forge. The exit code is 3 if that needs
# micromamba and there is none.
set -euo pipefail

name=${1:?usage: backends.sh prometheus|promtool|otelcol|otlp-proto|actionlint|pwsh}
root=$(cd "$(dirname "$0")/.." && pwd)
cache=${ETWMETER_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/etwmeter}
collector_source=$root/tests/support/otelcol/main.go

debian_fetch() {
    "$root/scripts/debian-fetch.sh" "$cache/apt" "$@"
}

unpack_all() {
    local package
    for package in "$@"; do
        dpkg-deb --extract "$package" root
    done
}

unpack_program() {
    debian_fetch binary "$name"
    unpack_all ./*.deb
    mv "root/usr/bin/$name" "$program"
}

unpack_protocol() {
    debian_fetch binary libopentelemetry-proto-dev
    unpack_all ./*.deb
    mv root/usr/include "$program"
}

# Debian packages the Collector's libraries, but no program.
build_collector() {
    local version compilers
    echo "Building the OpenTelemetry Collector (once; a 400 MB download and a few minutes)"
    debian_fetch closure golang-opentelemetry-collector-dev golang-go
    version=$(dpkg-deb --field golang-opentelemetry-collector-dev_*.deb Version)
    unpack_all golang*.deb
    compilers=("$PWD"/root/usr/lib/go-*/bin/go)
    env -u GOROOT -u GOFLAGS GO111MODULE=off GOTOOLCHAIN=local CGO_ENABLED=0 \
        GOPATH="$PWD/root/usr/share/gocode" GOCACHE="$PWD/go-cache" \
        "${compilers[-1]}" build -ldflags "-s -X main.version=$version" -o otelcol \
        "$collector_source"
    mv otelcol "$program"
}

from_debian() {
    if ! debian_fetch update; then
        echo "backends.sh: $name is not on PATH and cannot be fetched; install it"
        exit 1
    fi
    work=$program.work
    rm -rf "$work"
    mkdir "$work"
    trap 'rm -rf "$work"' EXIT
    (cd "$work" && "$make")
}

# An environment cannot be moved, so the program is a launcher that is written last.
from_conda_forge() {
    local prefix=$program.env
    if ! command -v micromamba >/dev/null; then
        echo "backends.sh: $name is not on PATH, nor is micromamba to fetch it; install either"
        exit 3
    fi
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
        "$package"
    printf '#!/usr/bin/env bash\nDOTNET_ROOT=%q exec %q "$@"\n' "$prefix/lib/dotnet" \
        "$prefix/bin/$name" >"$program.new"
    chmod +x "$program.new"
    mv "$program.new" "$program"
}

if command -v "$name"; then
    exit
fi

fetch=from_debian
case $name in
actionlint) program=$cache/backends/$name fetch=from_conda_forge package=actionlint ;;
pwsh) program=$cache/backends/$name fetch=from_conda_forge package=powershell ;;
prometheus | promtool) program=$cache/backends/$name make=unpack_program ;;
otlp-proto) program=$cache/backends/$name make=unpack_protocol ;;
otelcol)
    program=$cache/backends/otelcol-$(sha256sum <"$collector_source" | cut -c1-16)
    make=build_collector
    ;;
*)
    echo "backends.sh: unknown program $name" >&2
    exit 2
    ;;
esac

mkdir -p "$cache/backends"
exec 8>"$program.lock"
flock 8
if [[ ! -x $program ]]; then
    "$fetch" >&2
fi
echo "$program"
