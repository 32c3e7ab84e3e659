"""Architects' and estate agents' plans."""
