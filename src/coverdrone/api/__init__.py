"""What the commands do, as functions. Each imports its work only when it is called."""
