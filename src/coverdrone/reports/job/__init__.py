"""The report of a job, for its client, and the exports beside it."""
