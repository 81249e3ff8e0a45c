#!/usr/bin/env bash
# check.sh LIBRARY: holds a release build of a library to its recorded interface and its limits.
# The record, such as libndops.txt, may gain lines. Removing one breaks programs built against a release.
set -euo pipefail
export LC_ALL=C
library=$1
name=$(basename "${library%.so*}")
record=$(dirname "$0")/$name.txt
failed=0

# refuse PROBLEM FINDINGS: fails the check if there are findings.
refuse() {
  [[ -z $2 ]] || { printf '%s:\n%s\n' "$1" "$(c++filt <<<"$2")" && failed=1; }
}

exported=$(nm -D --defined-only --format=just-symbols "$library" | sort)
refuse "Released symbols are gone" "$(comm -13 - "$record" <<<"$exported")"
refuse "Symbols are exported but not in $record" "$(comm -23 - "$record" <<<"$exported")"
refuse "The library must not print, abort or exit, but imports" "$(
  nm -D --undefined-only --format=just-symbols "$library" |
    grep -E '^(_*(v?f?printf|f?puts|fwrite|perror|abort|exit|assert_fail)(_chk)?|std(out|err)|_ZSt4c(out|err|log))(@|$)' || true
)"
linked='tbb'
[[ $name == libndops ]] || linked='ndops|z'
dynamic=$(readelf -d "$library")
refuse "Unexpected libraries are linked" "$(
  grep NEEDED <<<"$dynamic" | grep -vE "\[(lib($linked|stdc\+\+|gcc_s|c|m|dl|pthread)\.so|ld-linux)" || true
)"
grep -qF "soname: [$name.so.0]" <<<"$dynamic" || refuse "The soname is not" "$name.so.0"

stripped=$(mktemp)
trap 'rm -f "$stripped"' EXIT
strip -o "$stripped" "$library"
bytes=$(stat -c %s "$stripped")
((bytes <= 3000000)) || refuse "The stripped library is over 3 MB" "$bytes bytes"
echo "$(wc -l <<<"$exported") symbols, $bytes bytes stripped"
exit "$failed"
