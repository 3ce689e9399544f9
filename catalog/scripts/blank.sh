#!/bin/sh
# Runs a command whose pod reads Secrets of the cluster, and blanks them in its output: blank.sh COMMAND...
# It uses only the shell itself, since the image is the user's.
set -u

ENDED="readiness-exit-$$"

# Leaves $line without the secret $1. A short number stays within a longer one, which is a measurement.
blank() {
    rest=$line line=
    while case $rest in *"$1"*) ;; *) false ;; esac do
        line=$line${rest%%"$1"*} rest=${rest#*"$1"} shown='********'
        case $1 in
        *[!0-9]* | ????????*) ;;
        *)
            case $line in *[0-9.]) shown=$1 ;; esac
            case $rest in [0-9]* | .[0-9]*) shown=$1 ;; esac
            ;;
        esac
        line=$line$shown
    done
    line=$line$rest
}

# The longest goes first, since it may hold a shorter one.
blank_all() {
    below=999999999
    while :; do
        longest=0
        for secret; do
            case $line in
            *"$secret"*) [ ${#secret} -lt $below ] && [ ${#secret} -gt $longest ] && longest=${#secret} ;;
            esac
        done
        [ "$longest" -gt 0 ] || break
        for secret; do
            [ ${#secret} -ne "$longest" ] || blank "$secret"
        done
        below=$longest
    done
}

filter() {
    trap '' TERM INT
    set --
    for file in "${READINESS_BLANKED:-/opt/readiness/blanked}"/*/* "${READINESS_BLANKED:-/opt/readiness/blanked}"/*/.[!.]*; do
        [ -f "$file" ] || continue
        while read -r secret || [ -n "$secret" ]; do
            # Shorter text and these words are in any log.
            case $secret in [Tt]rue | [Ff]alse | [Nn]one | null) ;; ????*) set -- "$@" "$secret" ;; esac
        done <"$file"
    done
    # The exit code comes down the pipe, which a process that the command left behind may keep open.
    while IFS= read -r line; do
        code=
        case $line in *"$ENDED "*) code=${line##*"$ENDED "} line=${line%"$ENDED "*} ;; esac
        blank_all "$@"
        [ -n "$code" ] && [ -z "$line" ] || printf '%s\n' "$line"
        [ -z "$code" ] || exit "$code"
    done
    exit 137
}

trap 'trap "" TERM INT; kill -s TERM 0; wait $!; exit $?' TERM INT
{
    trap : TERM INT
    "$@" 2>&1
    echo "$ENDED $?"
} | filter &
wait $!
