# shellcheck shell=sh
# Runs ABC for SymbiYosys. That of older distributions lacks an option for its log, and the line break
# before the last comment of a counterexample.
yosys-abc "$1" "$(printf %s "$2" | sed 's/ -v -l/ -v/')" || exit
find . -name trace.aiw -exec sed -i 's/\([01]\)# DONE/\1\n# DONE/' {} +
