"""MAVLink: the wire, and all that copters have in common whatever their firmware."""
