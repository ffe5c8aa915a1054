# shellcheck shell=bash
# For tests that type into a program through a real terminal, whose screen goes to the file `screen`.

# Usage: open_terminal COMMAND... After it, the screen has its status and whether the terminal's
# modes are as before.
open_terminal() {
    local line
    printf -v line '%q ' "$@"
    rm -f keys screen
    mkfifo keys
    # shellcheck disable=SC2016 # for the shell on the terminal
    SHELL=/bin/bash TERM=dumb script -qfc 'stty rows 33 cols 111; before=$(stty -g); tty >tty.name
        '"$line"'; echo "status $?"; [[ $(stty -g) == "$before" ]] && echo modes restored' \
        /dev/null <keys >screen 2>&1 &
    terminal_pid=$!
    exec {keyboard}>keys
    trap 'kill "$terminal_pid" 2>/dev/null || true' EXIT
}

# Usage: press KEYS, with printf's escapes.
press() {
    printf '%b' "$1" >&"$keyboard"
}

# Usage: sees TEXT
sees() {
    until grep -qsF -- "$1" screen; do
        kill -0 "$terminal_pid" 2>/dev/null || has screen "$1"
        sleep 0.1
    done
}

# Usage: ends_with STATUS
ends_with() {
    sees "modes restored"
    has screen "status $1"
    wait "$terminal_pid"
    exec {keyboard}>&-
}
