"""The one batched loop over world and onboard code, with its rewards, endings and resets."""
