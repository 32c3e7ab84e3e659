"""Bitcraze's Crazyflie, with the Flow and Multi-ranger decks."""
