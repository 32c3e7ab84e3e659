"""The commands: parsing and printing. Each imports its work only when it runs, so help is quick."""
