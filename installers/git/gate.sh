hpp_updates=$(cat)
printf '%s\n' "$hpp_updates" | @HPP@ attest pre-push "$1" || exit 1
# The rest of this hook reads the same lines from git.
[ -z "$hpp_updates" ] || exec <<HPP_UPDATES
$hpp_updates
HPP_UPDATES
