"""YAML in which every scalar stays the text that was typed, so `1.10` and `no` remain ids."""

from typing import Any

import yaml

_Base: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class _Loader(_Base):  # type: ignore[misc]
    def construct_scalar(self, node: yaml.ScalarNode) -> str | None:
        return None if not node.style and node.value in ("", "~", "null") else str(node.value)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key.value, str) and key.value in seen:
                raise ValueError(f"line {key.start_mark.line + 1}: {key.value!r} is given twice")
            seen.add(str(key.value))
        mapping = super().construct_mapping(node, deep)
        merged = mapping.pop("<<", [])
        for other in merged if isinstance(merged, list) else [merged]:
            mapping = {**other, **mapping} if isinstance(other, dict) else mapping
        return dict(mapping)


def load(text: str, most_depth: int) -> Any:
    """Raises ValueError for bad syntax, and RecursionError past the depth."""
    try:
        # libyaml builds nodes by recursion in C, where too much depth would be a crash.
        depth = 0
        for event in yaml.parse(text, _Loader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > most_depth:
                raise RecursionError
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        raise ValueError(
            " ".join(str(error).replace('in "<unicode string>", ', "").split())
        ) from error
