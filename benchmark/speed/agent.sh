# An agent that answers at once: as a maker, a checker, a council's seat or judge, or to a probe.
prompt=$(cat)
case "$HPP_ROLE $prompt" in
maker*) echo made > "$HPP_LANE.txt"; echo done ;;
checker*) echo '{"verdict": "pass", "findings": []}' ;;
*would_change_if*)
    echo '{"choice": "redis", "rationale": "It is there", "steelman": "Scale", "would_change_if": "Load",
        "plan": [{"id": "queue", "title": "Add a queue", "acceptance": ["it works"]}]}' ;;
*claims*) echo '{"position": "redis", "claims": []}' ;;
*) echo "$1 is ready42" ;;
esac
