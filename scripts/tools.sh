#!/usr/bin/env bash
# Sourced by ./dev: finds the tools that a job needs, and on Debian installs those that are missing.

is_debian() {
    grep -qsx ID=debian /etc/os-release
}

# Debian's Python modules are visible only to Debian's interpreter, which may not be first on PATH.
if is_debian; then
    python=${PYTHON:-/usr/bin/python3}
else
    python=${PYTHON:-python3}
fi

# Prints a group's tools as TOOL:DEBIAN_PACKAGE[,DEBIAN_PACKAGE].
tools_of() {
    case $1 in
    build) echo cc:gcc,libc6-dev cmake:cmake ninja:ninja-build protoc-c:protobuf-c-compiler ;;
    windows) echo x86_64-w64-mingw32-gcc:gcc-mingw-w64-x86-64-win32 ;;
    package) echo python3:python3 wixl:wixl msibuild:msitools osslsigncode:osslsigncode ;;
    bench) echo valgrind:valgrind /usr/bin/time:time ;;
    coverage) echo gcovr:gcovr ;;
    fuzz) echo python3:python3 libfuzzer:clang,libclang-rt-dev ;;
    format) echo python3:python3 clang-format:clang-format ;;
    lint) echo clang-tidy:clang-tidy shellcheck:shellcheck flake8:python3-flake8 ;;
    test)
        echo pytest:python3-pytest xdist:python3-pytest-xdist wine:wine,wine64 git:git \
            openssl:openssl \
            yaml:python3-yaml jsonschema:python3-jsonschema google.protobuf:python3-protobuf \
            chromium:chromium,fonts-dejavu-core chromedriver:chromium-driver \
            selenium:python3-selenium
        ;;
    esac
}

has_tool() {
    case $1 in
    cc) "${CC:-cc}" -E -x c - <<<'#include <stdio.h>' ;;
    libfuzzer) clang -fsanitize=fuzzer -x c -o /dev/null - <<<'int LLVMFuzzerTestOneInput;' ;;
    python3) command -v "$python" ;;
    flake8 | pytest | xdist | yaml | jsonschema | google.protobuf | selenium)
        "$python" -c "import $1"
        ;;
    *) command -v "$1" ;;
    esac >/dev/null 2>&1
}

install_packages() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=600)
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    echo "Installing $*"
    "${apt[@]}" update
    # Without the root certificates, the libraries cannot be fetched from upstream.
    "${apt[@]}" install -y --no-install-recommends --no-upgrade ca-certificates "$@"
}

# need GROUP...
need() {
    local group entry names missing=() packages=()
    for group in "$@"; do
        for entry in $(tools_of "$group"); do
            if ! has_tool "${entry%%:*}"; then
                missing+=("${entry%%:*}")
                IFS=, read -ra names <<<"${entry#*:}"
                packages+=("${names[@]}")
            fi
        done
    done
    if ((${#missing[@]} == 0)); then
        return
    fi
    if is_debian && { ((EUID == 0)) || has_tool sudo; }; then
        install_packages "${packages[@]}" >&2
    else
        echo "dev: install these tools first: ${missing[*]}" >&2
        echo "     (on Debian, the packages ${packages[*]})" >&2
        exit 1
    fi
}
