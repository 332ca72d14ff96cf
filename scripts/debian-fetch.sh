#!/usr/bin/env bash
# Downloads from newer Debian suites through the mirror that apt already uses, and installs nothing.
# The apt state is private, in the folder STATE; apt checks each file against Debian's signature.
#
#   debian-fetch.sh STATE update                     refresh the package lists
#   debian-fetch.sh STATE versions source|binary P   list P's versions, the stable suite's first
#   debian-fetch.sh STATE source P=VERSION           P's archives, into the current folder
#   debian-fetch.sh STATE binary P[=VERSION]...      each .deb, into the current folder
#   debian-fetch.sh STATE closure P...               the same, with all that they depend on
set -euo pipefail
export LC_ALL=C

state=$1 verb=$2
shift 2

keyring=/usr/share/keyrings/debian-archive-keyring.gpg
private=(
    -o "Dir::Etc::sourcelist=$state/sources.list" -o "Dir::Etc::sourceparts=$state/none"
    -o "Dir::Etc::preferences=$state/none/preferences" -o "Dir::Etc::preferencesparts=$state/none"
    -o "Dir::State::lists=$state/lists" -o "Dir::State::status=$state/status"
    -o "Dir::Cache=$state" -o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none
    -o Debug::NoLocking=true
)

# Asks for the configured sources, which apt knows even before its first update.
find_mirror() {
    # shellcheck disable=SC2016 # apt expands the field itself.
    local format='$(REPO_URI)'
    {
        apt-get indextargets --format "$format" 'Origin: Debian' 'Label: Debian'
        apt-get indextargets --no-release-info --format "$format" | grep -E '/debian/?$' || true
    } | sed -n 1p
}

update() {
    local mirror='' suite
    if command -v apt-get >/dev/null && [[ -f $keyring ]]; then
        mirror=$(find_mirror)
    fi
    if [[ -z $mirror ]]; then
        echo "apt has no Debian mirror on this machine" >&2
        exit 1
    fi
    mkdir -p "$state"/{lists,archives}/partial "$state/none"
    : >"$state/status"
    {
        for suite in trixie trixie-backports sid; do
            echo "deb-src [signed-by=$keyring] $mirror $suite main"
        done
        echo "deb [signed-by=$keyring] $mirror sid main"
    } >"$state/sources.list"
    apt-get "${private[@]}" -qq update
}

versions() {
    local index=Sources suite
    [[ $1 == source ]] || index=Packages
    for suite in trixie trixie-backports sid; do
        apt-cache "${private[@]}" madison "$2" |
            awk -v suite="$suite/main" -v kind="$index" '$6 == suite && $NF == kind { print $3 }' |
            sort -rV
    done
}

mkdir -p "$state"
exec 9>"$state/lock"
flock 9

case $verb in
update) update ;;
versions) versions "$@" ;;
# Without --tar-only, apt also wants the .dsc file, which some mirrors do not serve.
source) apt-get "${private[@]}" -qq source --download-only --tar-only "$@" ;;
binary) apt-get "${private[@]}" -qq download "$@" ;;
closure)
    mkdir -p partial
    apt-get "${private[@]}" -o "Dir::Cache::archives=$PWD" -qq install --download-only \
        --no-install-recommends "$@"
    ;;
*)
    echo "debian-fetch.sh: unknown verb $verb" >&2
    exit 2
    ;;
esac
