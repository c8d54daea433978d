"""From staged Python to a typed IR, and from that to C."""
