"""The pilots of one sortie of a job, who share a map: what they are told, and what they find."""
