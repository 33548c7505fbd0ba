# Sourced by the other scripts, with $root set. `set_up base` or `set_up dev` leaves $venv ready.

venv=${AISOC_VENV:-$root/.venv}

fail() {
    echo "$0: $*" >&2
    exit 1
}

find_python() {
    for candidate in ${PYTHON:-python3 python3.14 python3.13 python3.12 python3.11 python}; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    fail "needs Python 3.11 or later on PATH, or named in PYTHON"
}

set_up() {
    if ! "$venv/bin/python" -c 'import pip' 2>/dev/null; then
        python=$(find_python) || exit
        echo "Making a virtual environment in $venv" >&2
        rm -f "$venv"/installed-*
        "$python" -m venv "$venv" || fail "cannot make it. On Debian or Ubuntu: apt install python3-venv"
    fi
    # The path counts too, because a checkout that was moved or copied must be linked anew.
    wanted=$(echo "$root" | cat - "$root/requirements/$1.txt" "$root/pyproject.toml" | cksum)
    if [ "$wanted" != "$(cat "$venv/installed-$1" 2>/dev/null)" ]; then
        echo "Installing the packages of requirements/$1.txt" >&2
        pip_install --requirement "$root/requirements/$1.txt"
        pip_install --editable "$root"
        echo "$wanted" >"$venv/installed-$1"
    fi
}

pip_install() {
    # The lists are complete, and compiling modules that are never imported would double the wait.
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps --no-compile "$@" >&2
}
