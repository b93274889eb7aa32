# The flags come from --help, so they are never out of date.
_simhealthd() {
    local word=${COMP_WORDS[COMP_CWORD]}
    if [[ $word == -* || $COMP_CWORD == 1 ]]; then
        mapfile -t COMPREPLY < <(
            compgen -W "$("$1" --help | sed -n 's/^  \(--[a-z-]*\).*/\1/p')" -- "$word")
    fi
}
complete -o default -F _simhealthd simhealthd
