"""Who decides: planners, trained policies and the pilots of users."""
