# shellcheck shell=bash
# Installing packages, for the build script and CI.

# missing_packages PACKAGE...: prints those that are not installed, one a line.
missing_packages() {
  local package
  for package in "$@"; do
    # shellcheck disable=SC2016
    dpkg-query -W -f='${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
      echo "$package"
  done
}

# install_packages PACKAGE...: installs those that are missing, and says which.
install_packages() {
  local missing as_root=()
  mapfile -t missing < <(missing_packages "$@")
  ((${#missing[@]})) || return 0
  echo "Installing: ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# install_from_conda FOLDER PACKAGE...: installs conda-forge's packages there, unless that is done.
install_from_conda() {
  [[ -d $1/bin ]] || micromamba create -y -q -p "$(realpath -m "$1")" -c conda-forge "${@:2}"
}
