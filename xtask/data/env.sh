# shellcheck shell=bash
# Optional: `. /path/to/env.sh` in bash or zsh puts this SDK first for your shell and for CMake,
# in place of the SDK of any earlier env.sh. `quarry_deactivate` undoes that.
# Other shells do not tell a script where it is, so there run `. ./env.sh` in the SDK's folder.

quarry_sdk=.
if [ -n "${BASH_VERSION:-}" ]; then
    quarry_sdk=$(dirname -- "${BASH_SOURCE:-.}")
elif [ -n "${ZSH_VERSION:-}" ]; then
    quarry_sdk=$(dirname -- "$0")
fi

if [ ! -f "$quarry_sdk/share/quarry/manifest.json" ]; then
    echo "env.sh: cannot tell where the SDK is; run '. ./env.sh' in its folder" >&2
    unset quarry_sdk
    return 1
fi
quarry_sdk=$(CDPATH='' cd -- "$quarry_sdk" >/dev/null && pwd -P)

# Each change is recorded in the environment, so that a child shell can undo it too:
#   QUARRY_ENV_CHANGES   the newest first, each as `NAME=FOLDER:` for a folder that was put first
#                        in a list, or as `NAME:` for a variable that was replaced
#   QUARRY_ENV_OLD_NAME  the value that was replaced
# Only a variable's name is ever given to `eval`.
quarry_deactivate() {
    while [ -n "${QUARRY_ENV_CHANGES:-}" ]; do
        quarry_change=${QUARRY_ENV_CHANGES%%:*}
        QUARRY_ENV_CHANGES=${QUARRY_ENV_CHANGES#"$quarry_change"}
        QUARRY_ENV_CHANGES=${QUARRY_ENV_CHANGES#:}
        quarry_name=${quarry_change%%=*}
        case $quarry_name in
        '' | [0-9]* | *[!A-Za-z0-9_]*) continue ;;
        esac

        if [ "$quarry_name" = "$quarry_change" ]; then
            eval "quarry_value=\${QUARRY_ENV_OLD_$quarry_name:-}"
            unset "QUARRY_ENV_OLD_$quarry_name"
        else
            # What the user has added to the list since then stays.
            quarry_folder=${quarry_change#*=}
            eval "quarry_value=:\${$quarry_name:-}:"
            case $quarry_value in
            *":$quarry_folder:"*)
                quarry_value=${quarry_value%%":$quarry_folder:"*}:${quarry_value#*":$quarry_folder:"}
                ;;
            esac
            quarry_value=${quarry_value#:}
            quarry_value=${quarry_value%:}
        fi
        if [ -n "$quarry_value" ]; then export "$quarry_name=$quarry_value"; else unset "$quarry_name"; fi
    done
    unset QUARRY_ENV_CHANGES quarry_change quarry_name quarry_folder quarry_value
}

# quarry_replace NAME [VALUE]: without a value, the variable is unset.
# shellcheck disable=SC2317 # The calls are filled in below.
quarry_replace() {
    eval "quarry_value=\${$1:-}"
    if [ -n "$quarry_value" ]; then export "QUARRY_ENV_OLD_$1=$quarry_value"; fi
    if [ $# = 2 ]; then export "$1=$2"; else unset "$1"; fi
    export QUARRY_ENV_CHANGES="$1:${QUARRY_ENV_CHANGES:-}"
}

# quarry_prepend NAME PATH: the path is from the top of the SDK.
# shellcheck disable=SC2317
quarry_prepend() {
    eval "quarry_value=\${$1:-}"
    export "$1=$quarry_sdk${2:+/$2}${quarry_value:+:$quarry_value}"
    export QUARRY_ENV_CHANGES="$1=$quarry_sdk${2:+/$2}:${QUARRY_ENV_CHANGES:-}"
}

quarry_deactivate
# @CHANGES@
unset -f quarry_replace quarry_prepend
unset quarry_sdk quarry_value
