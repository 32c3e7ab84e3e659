"""MAVLink: the link, and all that copters have in common whatever their firmware."""
