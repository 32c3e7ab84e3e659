"""A user's own simulator build of PX4 flies the body: software in the loop."""
