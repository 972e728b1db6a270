# Sourced by the other scripts. Installs what is missing, says so, and defines `project`, which runs
# a command in the locked environment.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

QT_PACKAGES=(libegl1 libgl1 libglib2.0-0 libdbus-1-3 libfontconfig1 libx11-xcb1 libxkbcommon-x11-0 fonts-dejavu-core
    libxcb-{cursor0,icccm4,image0,keysyms1,randr0,render0,render-util0,shape0,shm0,sync1,util1,xfixes0,xkb1})

installed() {
    # Newer releases add "t64" to some libraries' names.
    [[ $(dpkg-query -W -f='${db:Status-Abbrev}' "$1" "${1}t64" 2>/dev/null) == *ii* ]]
}

need_packages() {
    command -v apt-get >/dev/null || return 0
    local missing=() sudo=()
    for package in "$@"; do installed "$package" || missing+=("$package"); done
    ((${#missing[@]})) || return 0
    echo "Installing system packages with apt-get: ${missing[*]}" >&2
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq >&2 || true
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

uv=$(command -v uv || echo "$root/.tools/bin/uv")
if [[ ! -x $uv ]]; then
    python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv
    echo "Installing uv into $root/.tools" >&2
    python3 -m venv --clear "$root/.tools"
    "$root/.tools/bin/pip" install --quiet uv >&2
fi

project() {
    "$uv" run --project "$root" --frozen "$@"
}
