"""Recipes, networks and PPO. Only this package imports torch, and only once training begins."""
