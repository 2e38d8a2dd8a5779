#!/bin/sh
# Written by `hpp install --host git`. A hook that was here before runs after the gate.
@GATE@[ ! -x "$0.before-hpp" ] || exec "$0.before-hpp" "$@"
