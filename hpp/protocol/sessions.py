"""What agent sessions did, as their hosts' hooks report it."""
