# shellcheck shell=sh
# Runs ABC for SymbiYosys, without an option for its log that the ABC of older distributions lacks.
exec yosys-abc "$1" "$(printf %s "$2" | sed 's/ -v -l/ -v/')"
